# Who started whom.
title: was started by a document or mail program
name: started-document-mail-program
points: 4
tags: [attack.t1204.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: '%runners%'
    ParentProgram|expand: '%office%'
  condition: selection
---
title: was started from a loose folder by a document program
name: started-loose-folder-document-program
points: 3
tags: [attack.t1204.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place|expand: '%loose%'
    ParentProgram|expand: '%office%'
  condition: selection
---
title: runs a script straight out of an archive
name: runs-script-straight-out-archive
points: 3
tags: [attack.t1204.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%script_hosts%', '%shells%']
    ParentProgram|expand: '%archivers%'
  condition: selection
---
title: runs a script straight out of an archive
name: runs-script-straight-out-archive-2
points: 3
tags: [attack.t1204.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: '%runners%'
    PlainCommand|re: '\\temp\\(temp\d_|7zo|rar\$)|\.zip\\'
  condition: selection
---
title: was started by a browser
name: started-browser
points: 2
tags: [attack.t1189]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%script_hosts%', '%powershell%']
    ParentProgram: [iexplore, chrome, msedge, firefox]
  condition: selection
---
title: was started by a web or database server
name: started-web-database-server
points: 4
tags: [attack.t1505.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%runners%', whoami, net, net1]
    ParentProgram|expand: '%servers%'
  condition: selection
---
title: was started through WMI
name: started-through-wmi
points: 3
tags: [attack.t1047]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%runners%', '%short_lived_tools%']
    ParentProgram: [wmiprvse, scrcons]
  condition: selection
---
title: was started through WMI from a loose folder
name: started-through-wmi-loose-folder
points: 2
tags: [attack.t1047]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place|expand: '%loose%'
    ParentProgram: [wmiprvse, scrcons]
  condition: selection
---
title: was started through remote management
name: started-through-remote-management
points: 1
tags: [attack.t1021.006]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    ParentProgram: [wsmprovhost, winrshost]
  ordinary:
    Program: [conhost, csc]
  condition: selection and not ordinary
---
title: was started by a remote execution service
name: started-remote-execution-service
points: 3
tags: [attack.t1569.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    ParentProgram: [psexesvc, 'paexec*', remcomsvc, winexesvc]
  condition: selection
---
title: is a shell or script host run as a service
name: shell-script-host-run-service
points: 3
tags: [attack.t1569.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: '%tool_names%'
    ParentProgram: services
  ordinary:
    Program: rundll32
  condition: selection and not ordinary
---
title: is a service that runs from a loose folder
name: service-runs-loose-folder
points: 2
tags: [attack.t1543.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place|expand: '%loose%'
    ParentProgram: services
  condition: selection
---
title: was started by a COM server
name: started-com-server
points: 3
tags: [attack.t1021.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%shells%', '%script_hosts%']
    ParentProgram: [mmc, dllhost]
  condition: selection
---
title: was started by a program that elevates itself
name: started-program-elevates-itself
points: 3
tags: [attack.t1548.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%shells%', '%script_hosts%', whoami]
    ParentProgram|expand: '%self_elevating%'
  condition: selection
---
title: was started by a program that elevates itself
name: started-program-elevates-itself-2
points: 3
tags: [attack.t1548.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place|expand: '%loose%'
    ParentProgram|expand: '%self_elevating%'
  condition: selection
---
title: elevates itself and was not started by a user
name: elevates-itself-not-started-user
points: 2
tags: [attack.t1548.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: '%self_elevating%'
    ParentPlace|expand: '%loose%'
  condition: selection
---
title: elevates itself and was not started by a user
name: elevates-itself-not-started-user-2
points: 2
tags: [attack.t1548.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: '%self_elevating%'
    ParentProgram|expand: '%shells%'
  condition: selection
---
title: was started from the logon screen
name: started-logon-screen
points: 3
tags: [attack.t1546.008]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: '%runners%'
    ParentProgram: [winlogon, utilman, sethc, narrator, magnify]
  condition: selection
---
title: was started by a program that never starts tools
name: started-program-never-starts-tools
points: 3
tags: [attack.t1055]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%tool_names%', whoami]
    ParentProgram: [lsass, notepad, calc, werfault, wuauclt, searchprotocolhost]
  condition: selection
---
title: was started by the print spooler
name: started-print-spooler
points: 3
tags: [attack.t1068]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%shells%', '%script_hosts%', whoami]
    ParentProgram: spoolsv
  condition: selection
---
title: was started through a Windows tool that hides the real parent
name: started-through-windows-tool-hides
points: 3
tags: [attack.t1202]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    ParentProgram|expand: '%launchers%'
  ordinary:
    Program: [conhost, csc]
  condition: selection and not ordinary
---
title: was started by code loaded into a Windows tool
name: started-code-loaded-into-windows
points: 2
tags: [attack.t1218]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%runners%', '%short_lived_tools%']
    ParentProgram: [rundll32, regsvr32, mshta, wmic, installutil, regasm, regsvcs, odbcconf, msxsl]
  ordinary:
    Program: [regsvr32, rundll32]
  condition: selection and not ordinary
---
title: is an interactive shell that no user opened
name: interactive-shell-no-user-opened
points: 3
tags: [attack.t1059.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: cmd
    ParentProgram: [svchost, iexplore, chrome, msedge, firefox, msiexec, 'msi*.tmp', wininit]
    PlainCommand|re: '^\"?[^\s\"]*cmd(\.exe)?\"?\s*$'
  condition: selection
---
title: was started by a program in a folder where no software belongs
name: started-program-folder-where-no
points: 2
tags: [attack.t1036]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    ParentPlace: hideout
  ordinary:
    Program: conhost
  condition: selection and not ordinary
---
title: was started by a remote COM call
name: started-remote-com-call
points: 2
tags: [attack.t1021.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [mshta, mmc]
    PlainCommand|re: '-embedding'
  condition: selection
---
title: was started by a script
name: started-script
points: 1
tags: [attack.t1059]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%shells%', '%proxies%', mshta]
    ParentProgram|expand: '%script_hosts%'
  condition: selection
---
title: is a script run by a scheduled task or service
name: script-run-scheduled-task-service
points: 1
tags: [attack.t1053.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%powershell%', '%script_hosts%']
    ParentProgram: [svchost, taskeng]
  condition: selection
---
title: is a shell started by a program in a loose folder
name: shell-started-program-loose-folder
points: 2
tags: [attack.t1059]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%shells%', '%script_hosts%', whoami]
    ParentPlace|expand: '%loose%'
  condition: selection
---
title: is a core Windows process with the wrong parent
name: core-windows-process-wrong-parent
points: 3
tags: [attack.t1036]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [svchost, lsass, services]
  ordinary:
    ParentProgram: [services, wininit, svchost, msmpeng, '']
  condition: selection and not ordinary
---
title: was started by a program in a loose folder, as a host for injected code
name: started-program-loose-folder-host
points: 2
tags: [attack.t1055.012]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [iexplore, notepad, calc, svchost, dllhost, regasm, regsvcs, installutil, msbuild, vbc, aspnet_compiler]
    ParentPlace|expand: '%loose%'
    PlainCommand|re: '\.exe\"?\s*$'
  condition: selection
---
title: is a WMI subscription that runs a script
name: wmi-subscription-runs-script
points: 2
tags: [attack.t1546.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: scrcons
  condition: selection
---
title: is a script host started by another script
name: script-host-started-another-script
points: 1
tags: [attack.t1059]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: '%script_hosts%'
    ParentProgram|expand: ['%powershell%', '%script_hosts%', rundll32]
  condition: selection
---
title: is an interactive shell under a script
name: interactive-shell-under-script
points: 1
tags: [attack.t1059.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: cmd
    ParentProgram|expand: ['%powershell%', '%script_hosts%', rundll32, regsvr32, nc, nc64, ncat]
    PlainCommand|re: '^\"?[^\s\"]*cmd(\.exe)?\"?\s*$'
  condition: selection
---
title: is an interactive shell under a program in a loose folder
name: interactive-shell-under-program-loose
points: 1
tags: [attack.t1059.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [cmd, powershell]
    ParentPlace|expand: '%loose%'
    PlainCommand|re: '^\"?[^\s\"]*(cmd|powershell)(\.exe)?\"?\s*$'
  condition: selection
---
title: was started from a loose folder by a script host or Windows tool
name: started-loose-folder-script-host
points: 2
tags: [attack.t1218]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place: [downloads, hideout, profile, root, temp]
    ParentProgram|expand: ['%script_hosts%', rundll32, regsvr32, wmic, spoolsv, lsass, winlogon]
  condition: selection
---
title: runs from a loose folder under a web or database server
name: runs-loose-folder-under-web
points: 3
tags: [attack.t1505.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place|expand: '%loose%'
    ParentProgram|expand: '%servers%'
  condition: selection
---
title: compiles code for a document or a script host
name: compiles-code-document-script-host
points: 2
tags: [attack.t1027.004]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [csc, vbc, jsc]
    ParentProgram|expand: ['%office%', '%script_hosts%']
  condition: selection
---
title: is a scheduled task or service in a folder where no software belongs
name: scheduled-task-service-folder-where
points: 2
tags: [attack.t1053.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place: [hideout, root]
    ParentProgram: [svchost, taskeng, taskhost, taskhostw]
  condition: selection
---
title: runs as the system although a restricted service started it
name: service-becomes-system
points: 3
tags: [attack.t1134.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    User|endswith: '\SYSTEM'
    ParentUser|re: '(?i)(network|local) service$|^iis apppool\\'
    Program|expand: ['%runners%', whoami]
  condition: selection
---
title: asks who it runs as, while running as the system
name: system-asks-who-it-is
points: 2
tags: [attack.t1033]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: whoami
    User|endswith: '\SYSTEM'
  condition: selection
---
title: is an interactive shell that runs as the system
name: interactive-system-shell
points: 2
tags: [attack.t1134]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    User|endswith: '\SYSTEM'
    PlainCommand|re: '^"?[^\s"]*(cmd|powershell)(\.exe)?"?\s*$'
  condition: selection
---
title: stands in for an accessibility program of the logon screen
name: accessibility-program-replaced
points: 4
tags: [attack.t1546.008]
logsource: {product: windows, category: process_creation}
detection:
  either:
    - Program: [utilman, sethc, osk, magnify, narrator, displayswitch, atbroker]
      OriginalFileName: ['cmd.exe', 'powershell.exe', 'taskmgr.exe', 'explorer.exe']
    - ParentProgram: [utilman, sethc]
      Program: [net, net1, whoami]
  condition: either
