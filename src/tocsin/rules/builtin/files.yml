# Changes to files.
title: puts a script or program in a Startup folder
name: puts-script-program-startup-folder
points: 3
tags: [attack.t1547.001]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re|expand: '\\programs\\startup\\.*%code%'
  condition: selection
---
title: puts a shortcut in a Startup folder
name: puts-shortcut-startup-folder
points: 1
tags: [attack.t1547.001]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: '\\programs\\startup\\.*\.lnk$'
  condition: selection
---
title: writes a dump of the process that holds credentials
name: writes-dump-process-holds-credentials
points: 4
tags: [attack.t1003.001]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: 'lsass[^\\]*\.(dmp|zip)$'
  condition: selection
---
title: writes a copy of a credential store
name: writes-copy-credential-store
points: 3
tags: [attack.t1003]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: '\\(ntds\.dit|sam(\.\w+)?|[^\\]*\.kirbi)$'
  ordinary:
    Program: [lsass, system, svchost]
  condition: selection and not ordinary
---
title: writes a memory dump
name: writes-memory-dump
points: 2
tags: [attack.t1003.001]
logsource: {product: windows, category: file_event}
detection:
  selection:
    Place|expand: '%loose%'
    PlainFile|re: '\.dmp$'
  condition: selection
---
title: is a document program that writes code
name: document-program-writes-code
points: 3
tags: [attack.t1204.002]
logsource: {product: windows, category: file_event}
detection:
  selection:
    Program|expand: '%office%'
    PlainFile|re|expand: '%code%'
  condition: selection
---
title: is a script host or Windows tool that writes a program
name: script-host-windows-tool-writes
points: 2
tags: [attack.t1105]
logsource: {product: windows, category: file_event}
detection:
  selection:
    Program|expand: ['%script_hosts%', certutil, regsvr32, wmic, bitsadmin]
    PlainFile|re|expand: '%program_file%$'
  condition: selection
---
title: is a web server that writes a page with code
name: web-server-writes-page-code
points: 3
tags: [attack.t1505.003]
logsource: {product: windows, category: file_event}
detection:
  selection:
    Program: [w3wp, httpd, 'tomcat*', umworkerprocess, system]
    PlainFile|re: '\.(as[hmp]x?|php|jsp)$'
  ordinary:
    PlainFile|contains: 'temporary asp'
  condition: selection and not ordinary
---
title: writes a program sent from another machine
name: writes-program-sent-another-machine
points: 2
tags: [attack.t1570]
logsource: {product: windows, category: file_event}
detection:
  selection:
    Program: system
    PlainFile|re|expand: '%code%'
  condition: selection
---
title: puts a program or library in a Windows folder
name: puts-program-library-windows-folder
points: 2
tags: [attack.t1574.001]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: '^.:\\windows\\(system32\\|syswow64\\)?(sysprep\\|wbem\\|migwiz\\|oobe\\)?[^\\]+\.(dll|exe)$'
  ordinary:
    Program|expand: '%servicing%'
  condition: selection and not ordinary
---
title: writes to a folder that mimics a trusted one
name: writes-folder-mimics-trusted-one
points: 4
tags: [attack.t1548.002]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: '^.:\\windows \\|\\system32\\[^\\]+\.exe\.local\\'
  condition: selection
---
title: puts code in a folder where no software belongs
name: puts-code-folder-where-no
points: 2
tags: [attack.t1036]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re|expand: '^.:\\(users\\public|programdata|windows\\tasks|perflogs)\\[^\\]+%code%'
  condition: selection
---
title: writes a file that hides behind a document's extension
name: writes-file-hides-behind-document
points: 3
tags: [attack.t1036.007]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: '\.(pdf|docx?|xlsx?|jpe?g|txt)\s*\.(exe|scr|js|vbs|hta)$|\x{202e}'
  condition: selection
---
title: hides code in an alternate data stream
name: hides-code-alternate-data-stream
points: 2
tags: [attack.t1564.004]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re|expand: '^.:[^:]*:[^:\\]*%code%'
  condition: selection
---
title: hides code in an alternate data stream
name: hides-code-alternate-data-stream-2
points: 2
tags: [attack.t1564.004]
logsource: {product: windows, category: create_stream_hash}
detection:
  selection:
    PlainFile|re|expand: '^.:[^:]*:[^:\\]*%code%'
  condition: selection
---
title: changes a file that runs with PowerShell or Office
name: changes-file-runs-powershell-office
points: 2
tags: [attack.t1546.013]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: 'profile\.ps1$|\\(word\\startup|xlstart)\\[^~]|vbaproject\.otm$'
  ordinary:
    Program|expand: '%office%'
  condition: selection and not ordinary
---
title: puts a library among the printer drivers
name: puts-library-among-printer-drivers
points: 3
tags: [attack.t1547.012]
logsource: {product: windows, category: file_event}
detection:
  selection:
    Place|expand: '%outside_windows%'
    PlainFile|re: '\\system32\\spool\\(drivers|prtprocs)\\.*\.dll$'
  condition: selection
---
title: leaves a library with a Windows name in a temporary folder
name: leaves-library-windows-name-temporary
points: 2
tags: [attack.t1574.001]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: '\\te?mp\\(dismcore|mscoree|cryptbase|version|comctl32|ntwdblib|wbemcomn|shcore|duser|winmm|dbgcore|wow64log)\.dll$'
  ordinary:
    Program|expand: '%servicing%'
  condition: selection and not ordinary
---
title: writes a task file behind the scheduler's back
name: writes-task-file-behind-scheduler
points: 3
tags: [attack.t1053.005]
logsource: {product: windows, category: file_event}
detection:
  selection:
    Place|expand: '%loose%'
    PlainFile|re: '^.:\\windows\\(system32\\)?tasks\\'
  condition: selection
---
title: plants a library that a Windows service looks for
name: plants-library-windows-service-looks
points: 3
tags: [attack.t1574.001]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: '\\(wlbsctrl|tsmsisrv|tsvipsrv|ualapi|windowscoredeviceinfo|wptsextensions|phoneinfo)\.dll$'
  ordinary:
    Program|expand: '%servicing%'
  condition: selection and not ordinary
---
title: changes the creation time of a program
name: changes-creation-time-program
points: 2
tags: [attack.t1070.006]
logsource: {product: windows, category: file_change}
detection:
  selection:
    Place|expand: '%loose%'
    PlainFile|re|expand: '%code%'
  condition: selection
---
title: deletes an event log
name: deletes-event-log
points: 3
tags: [attack.t1070.001]
logsource: {product: windows, category: file_delete}
detection:
  selection:
    PlainFile|re: '\\winevt\\logs\\.*\.evtx$'
  ordinary:
    Program: svchost
  condition: selection and not ordinary
---
title: deletes the shell's history
name: deletes-shell-history
points: 2
tags: [attack.t1070.003]
logsource: {product: windows, category: file_delete}
detection:
  selection:
    PlainFile|re: 'consolehost_history\.txt$'
  condition: selection
---
title: deletes a backup
name: deletes-backup
points: 2
tags: [attack.t1490]
logsource: {product: windows, category: file_delete}
detection:
  selection:
    Place|expand: '%loose%'
    PlainFile|re: '\.(bkf|vhdx?|vbk|wbcat)$'
  condition: selection
---
title: replaces an accessibility program
name: overwrites-accessibility-program
points: 4
tags: [attack.t1546.008]
logsource: {product: windows, category: file_event}
detection:
  selection:
    PlainFile|re: '^.:\\windows\\system32\\(sethc|utilman|osk|magnify|narrator|displayswitch|atbroker)\.exe$'
  ordinary:
    Program|expand: '%servicing%'
  condition: selection and not ordinary
---
title: is a script that changes the creation time of a program
name: backdates-by-script
points: 2
tags: [attack.t1070.006]
logsource: {product: windows, category: file_change}
detection:
  selection:
    Program|expand: ['%shells%', '%script_hosts%']
    PlainFile|re|expand: '%code%'
  ordinary:
    PlainFile|contains: ['\program files', '\temp\']
  condition: selection and not ordinary
