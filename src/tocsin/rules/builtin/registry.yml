# Changes to the registry.
title: sets an autostart entry
name: sets-autostart-entry
points: 1
tags: [attack.t1547.001]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re|expand: '%run_key%'
  condition: selection
---
title: makes a script or loose program start at logon
name: makes-script-loose-program-start
points: 2
tags: [attack.t1547.001]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re|expand: '%run_key%'
    PlainValue|re|expand: '%script_file%|\b(%powershell%|%script_hosts%)\b|\\(te?mp|public|downloads)\\'
  condition: selection
---
title: hooks into logon or into every process
name: hooks-into-logon-into-every
points: 3
tags: [attack.t1547]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\winlogon\\(shell|userinit|notify\\.*)$|appinit_dlls$|\\appcertdlls\\|userinitmprlogonscript$|\\lsa\\(security|notification|authentication) packages$|\\(cor_profiler|windows\\load)$'
  ordinary:
    Program|expand: '%servicing%'
  condition: selection and not ordinary
---
title: makes one program start in place of, or after, another
name: makes-one-program-start-place
points: 3
tags: [attack.t1546.012]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: 'image file execution options\\.*\\debugger$|\\silentprocessexit\\.*monitorprocess$'
  condition: selection
---
title: redirects a handler that self-elevating programs use
name: redirects-handler-self-elevating-programs-2
points: 4
tags: [attack.t1548.002]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '^hkcu\\software\\classes\\(ms-settings|mscfile|exefile|folder|launcher\.\w+)\\shell\\\w+\\command|^hkcu\\environment\\(windir|systemroot)$|^hkcu\\.*app paths\\control\.exe'
  condition: selection
---
title: creates a symbolic link in the registry
name: creates-symbolic-link-registry
points: 3
tags: [attack.t1548.002]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    Place|expand: '%loose%'
    PlainKey|re: 'symboliclinkvalue$'
  condition: selection
---
title: registers a per-user COM server
name: registers-per-user-com-server
points: 2
tags: [attack.t1546.015]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    Program|expand: [reg, regedit, '%powershell%', '%script_hosts%']
    PlainKey|re: '^hkcu\\software\\classes\\clsid\\.*\\(inprocserver32|treatas|scriptleturl)'
  condition: selection
---
title: makes a service of a command or loose program
name: makes-service-command-loose-program
points: 3
tags: [attack.t1543.003]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\services\\[^\\]+\\(imagepath|parameters\\servicedll)$'
    PlainValue|re|expand: '%runs_a_command%|\\(te?mp|public|downloads|desktop)\\|^\\\\|\\pipe\\'
  condition: selection
---
title: weakens a security product
name: weakens-security-product-2
points: 3
tags: [attack.t1562.001]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    Program|expand: [reg, regedit, '%powershell%', '%script_hosts%']
    PlainKey|re: '\\(amsienable|enablefirewall|vulnerabledriverblocklistenable)$|\\deviceguard\\|\\windows defender\\(exclusions\\.+\\|(real-time protection\\)?disable)|\\amsi\\providers\\'
  condition: selection
---
title: changes what is logged
name: changes-what-logged
points: 3
tags: [attack.t1562.002]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\control\\minint|\\services\\eventlog\\start$|\\(etwenabled|processcreationincludecmdline_enabled|enablescriptblocklogging)$'
  ordinary:
    Program: svchost
  condition: selection and not ordinary
---
title: weakens the protection of credentials or of elevation
name: weakens-protection-credentials-elevation
points: 3
tags: [attack.t1112]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\(uselogoncredential|disablerestrictedadmin|localaccounttokenfilterpolicy|enablelua|runasppl)$'
  ordinary:
    Program: svchost
  condition: selection and not ordinary
---
title: changes Remote Desktop's settings
name: changes-remote-desktop-settings
points: 2
tags: [attack.t1021.001]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\(fdenytsconnections|rdp-tcp\\(portnumber|userauthentication))$|\\portproxy\\'
  ordinary:
    Program: svchost
  condition: selection and not ordinary
---
title: lowers Office's macro security
name: lowers-office-macro-security
points: 2
tags: [attack.t1137]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\security\\(accessvbom|vbawarnings)$|\\office test\\'
  ordinary:
    Program: svchost
  condition: selection and not ordinary
---
title: edits scheduled tasks or boot settings behind Windows' back
name: edits-scheduled-tasks-boot-settings
points: 3
tags: [attack.t1053.005]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    Program|expand: [reg, '%powershell%', '%script_hosts%']
    PlainKey|re: '\\taskcache\\|\\safeboot\\|\\autologger\\|shell folders\\(common )?startup$'
  condition: selection
---
title: hides an account
name: hides-account
points: 3
tags: [attack.t1136.001]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\specialaccounts\\userlist\\'
  condition: selection
---
title: registers code that Windows loads at start
name: registers-code-windows-loads-at
points: 2
tags: [attack.t1547]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\(print\\monitors\\.+\\driver|timeproviders\\.+\\dllname|netsh\\[^\\]+|scrnsave\.exe)$'
    PlainValue|re|expand: '%loose_path%'
  condition: selection
---
title: sets an autostart entry from a folder where no software belongs
name: sets-autostart-entry-folder-where
points: 2
tags: [attack.t1547.001]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    Place: hideout
    PlainKey|re|expand: '%run_key%'
  condition: selection
---
title: sets an autostart entry for a remote or hidden caller
name: sets-autostart-entry-remote-hidden
points: 2
tags: [attack.t1112]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    Program: [svchost, wmiprvse]
    PlainKey|re|expand: '%run_key%'
  ordinary:
    PlainValue|contains: ['\program files', '\windows\system32\']
  condition: selection and not ordinary
---
title: makes the print spooler load a library or move its folder
name: makes-print-spooler-load-library
points: 2
tags: [attack.t1547.012]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\print\\printers\\[^\\]+\\(spooldirectory|copyfiles\\.*module)$'
  ordinary:
    PlainKey|contains: '\copyfiles\icm\'
  condition: selection and not ordinary
---
title: changes where a user's programs start from at logon
name: changes-where-user-programs-start
points: 3
tags: [attack.t1547.001]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    Place|expand: '%loose%'
    PlainKey|re: 'shell folders\\(common )?startup$|\\command processor\\autorun$|\\session manager\\bootexecute$'
  condition: selection
---
title: registers a per-user COM server from a folder where no software belongs
name: registers-per-user-com-server-2
points: 2
tags: [attack.t1546.015]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '^hkcu\\software\\classes\\clsid\\.*\\(inproc|local)server32'
    PlainValue|re: '\\(te?mp|public|downloads|desktop)\\|scrobj'
  condition: selection
---
title: makes Windows load a library into its directory or name service
name: makes-windows-load-library-into
points: 3
tags: [attack.t1547.008]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\(serverlevelplugindll|directoryserviceextpt|lsadbextpt|dsrmadminlogonbehavior)$'
  ordinary:
    Program|expand: '%servicing%'
  condition: selection and not ordinary
---
title: removes a scanner or hides a task
name: removes-scanner-hides-task
points: 3
tags: [attack.t1562.001]
logsource: {product: windows, category: registry_delete}
detection:
  selection:
    Program|expand: [reg, '%powershell%', '%script_hosts%']
    PlainKey|re: '\\amsi\\providers\\|\\taskcache\\tree\\.*\\(sd|index)$'
  condition: selection
---
title: creates or deletes a local account
name: account-in-the-registry
points: 1
tags: [attack.t1136.001]
logsource: {product: windows, category: registry_event}
detection:
  selection:
    TargetObject|contains: '\SAM\Domains\Account\Users\Names\'
  condition: selection
---
title: changes who is a local administrator
name: administrators-in-the-registry
points: 2
tags: [attack.t1098.007]
logsource: {product: windows, category: registry_event}
detection:
  selection:
    TargetObject|contains: '\SAM\Domains\Builtin\Aliases\00000220\'
    EventType: SetValue
  condition: selection
---
title: creates a local account and then changes who is an administrator
name: new-administrator-in-the-registry
points: 3
tags: [attack.t1136.001]
correlation:
  type: temporal_ordered
  rules: [account-in-the-registry, administrators-in-the-registry]
  group-by: [Computer]
  timespan: 10m
---
title: changes PowerShell's lockdown
name: lifts-powershell-lockdown
points: 3
tags: [attack.t1562.001]
logsource: {product: windows, category: registry_event}
detection:
  selection:
    PlainKey|endswith: '\__pslockdownpolicy'
  ordinary:
    Program: svchost
  condition: selection and not ordinary
---
title: shares a folder
name: shares-a-folder
points: 1
tags: [attack.t1021.002]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|contains: '\services\lanmanserver\shares\'
  condition: selection
---
title: lets anonymous callers in, or weakens NTLM
name: opens-to-anonymous
points: 3
tags: [attack.t1112]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\(nullsessionpipes|nullsessionshares|lmcompatibilitylevel|ntlmminclientsec|restrictsendingntlmtraffic|disablepasswordchange|refusepasswordchange)$'
  either:
    - Program|expand: ['%runners%', reg, regedit]
    - Place|expand: '%loose%'
  condition: selection and either
---
title: stores a shell command or an encoded script in the registry
name: command-in-the-registry
points: 2
tags: [attack.t1112]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainValue|re|expand: '%powershell_switch%(e|w|nop)|\bmshta%exe%\s+\S*(script:|http)|\\cmd\.exe"?$|\bcmd%exe%\s+/c\s.{0,80}(whoami|powershell)|^tvqqaa'
  ordinary:
    - Program|expand: '%servicing%'
    - PlainKey|re: '\\(muicache|appcompatflags|bam|runmru|services|inventoryapplication\w*)\\'
  condition: selection and not ordinary
---
title: runs a download or hidden script that was typed into the Run box
name: pasted-command
points: 3
tags: [attack.t1204.004]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|contains: '\explorer\runmru\'
    PlainValue|re|expand: '(powershell|mshta|curl).{0,200}(%url%|\s-(e|w)\w*\s)'
  condition: selection
---
title: hides an account
name: hidden-account-in-the-registry
points: 3
tags: [attack.t1564.002]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    TargetObject|re: '(?i)\\SAM\\Domains\\Account\\Users\\Names\\[^\\]+\$'
  condition: selection
---
title: edits the account database behind Windows' back
name: edits-accounts-directly
points: 3
tags: [attack.t1098]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    TargetObject|contains: '\SAM\SAM\Domains\'
  either:
    - Program|expand: ['%runners%', reg, regedit]
    - Place|expand: '%loose%'
  condition: selection and either
---
title: changes what a service runs behind the service manager's back
name: edits-a-service-directly
points: 3
tags: [attack.t1574.011]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\services\\[^\\]+\\(imagepath|failurecommand|(parameters\\)?servicedll|performance\\library)$'
  either:
    - Program|expand: ['%shells%', '%script_hosts%', reg, regedit]
    - Place: [hideout, profile, root, share]
  condition: selection and either
---
title: changes what is logged
name: silences-a-log
points: 3
tags: [attack.t1562.002]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\winevt\\channels\\.*\\enabled$|\\services\\(eventlog|sysmon\w*)\\([^\\]+\\)?(start|file)$'
  either:
    - Program|expand: ['%shells%', '%script_hosts%', reg, regedit]
    - Place|expand: '%loose%'
  condition: selection and either
---
title: uses a little-known way to have Windows start its code
name: rare-autostart
points: 3
tags: [attack.t1546]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|re: '\\telemetrycontroller\\.+\\command$|\\pendinggpos\\path|\\aedebug\\debugger$|\\hangs\\(reflect)?debugger$|\\(autodialdll|initialprogram|startupprograms|mpnotify)$|\\networkprovider\\providerpath$|\\active setup\\installed components\\.+\\stubpath$'
  either:
    - Program|expand: ['%shells%', '%script_hosts%', reg, regedit]
    - Place: [hideout, profile, root, share]
  condition: selection and either
---
title: installs a compatibility shim
name: installs-a-shim
points: 2
tags: [attack.t1546.011]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|contains: ['\appcompatflags\custom\', '\appcompatflags\installedsdb\']
  condition: selection
---
title: was allowed to run a document's macros
name: enables-a-macro
points: 1
tags: [attack.t1204.002]
logsource: {product: windows, category: registry_set}
detection:
  selection:
    PlainKey|contains: '\trusted documents\trustrecords\'
    Program|expand: '%office%'
  condition: selection
