# Access to other processes, injection, loaded libraries and pipes.
title: opens the memory of the process that holds credentials
name: reads-lsass
points: 3
tags: [attack.t1003.001]
logsource: {product: windows, category: process_access}
detection:
  selection:
    TargetProgram: lsass
    GrantedAccess|re|expand: '%reads_memory%'
  either:
    - SourcePlace|expand: '%outside_windows%'
    - SourceProgram|expand: ['%runners%', taskmgr, rdrleakdiag, wsmprovhost, notepad, sqldumper, 'procdump*']
  condition: selection and either
---
title: is an installed program that opens the process that holds credentials
name: installed-program-reads-lsass
points: 0.5
tags: [attack.t1003.001]
logsource: {product: windows, category: process_access}
detection:
  selection:
    TargetProgram: lsass
    GrantedAccess|re|expand: '%reads_memory%'
    SourcePlace: programs
  condition: selection
---
title: dumps the process that holds credentials, or opens it from code that is in no file
name: dumps-lsass
points: 4
tags: [attack.t1003.001]
logsource: {product: windows, category: process_access}
detection:
  selection:
    TargetProgram: lsass
    GrantedAccess|re|expand: '%reads_memory%'
    CallTrace|contains: ['dbghelp.dll', 'dbgcore.dll', 'comsvcs.dll', 'UNKNOWN(', 'seclogon.dll']
  ordinary:
    SourcePlace: programs
    CallTrace|contains: 'UNKNOWN('
  condition: selection and not ordinary
---
title: opens another process with a system call from code that is in no file
name: direct-system-call
points: 3
tags: [attack.t1106]
logsource: {product: windows, category: process_access}
detection:
  selection:
    CallTrace|startswith: 'UNKNOWN('
  ordinary:
    SourcePlace: programs
  condition: selection and not ordinary
---
title: takes control of another process from code that is in no file
name: opens-from-memory
points: 2
tags: [attack.t1055]
logsource: {product: windows, category: process_access}
detection:
  selection:
    GrantedAccess|re|expand: '%writes_memory%'
    CallTrace|contains: 'UNKNOWN('
  ordinary:
    - SourcePlace: [programs, appdata]
      SourceProgram|neq|expand: '%office%'
    - SourceProgram|expand: ['%powershell%', sdiagnhost, wsmprovhost]
    - SourceImage|fieldref: TargetImage
  condition: selection and not ordinary
---
title: takes control of one of Windows' own processes
name: controls-a-windows-process
points: 3
tags: [attack.t1055]
logsource: {product: windows, category: process_access}
detection:
  selection:
    GrantedAccess|re|expand: '%writes_memory%'
    TargetProgram: [winlogon, services, svchost, spoolsv, wininit, csrss, lsass]
  either:
    - SourcePlace|expand: '%loose%'
    - SourceProgram|expand: ['%script_hosts%', '%office%', regsvr32]
  condition: selection and either
---
title: opens one of Windows' own processes with every right
name: script-controls-a-windows-process
points: 2
tags: [attack.t1055]
logsource: {product: windows, category: process_access}
detection:
  selection:
    GrantedAccess|re|expand: '%writes_memory%'
    TargetProgram: [winlogon, services, svchost, spoolsv, explorer]
    SourceProgram|expand: ['%powershell%', rundll32]
  condition: selection
---
title: opens another process from a macro
name: macro-opens-a-process
points: 3
tags: [attack.t1055]
logsource: {product: windows, category: process_access}
detection:
  selection:
    CallTrace|contains: ['\VBE7.DLL', '\VBE6.DLL']
    GrantedAccess|re|expand: '%writes_memory%'
  condition: selection
---
title: starts a thread in the process that holds credentials
name: thread-in-lsass
points: 4
tags: [attack.t1003.001]
logsource: {product: windows, category: create_remote_thread}
detection:
  selection:
    TargetProgram: lsass
  ordinary:
    - SourcePlace: programs
    - SourceProgram: [csrss, wininit]
  condition: selection and not ordinary
---
title: starts a thread in another process
name: injects
points: 3
tags: [attack.t1055]
logsource: {product: windows, category: create_remote_thread}
detection:
  either:
    - SourcePlace|expand: ['%loose%', elsewhere]
    - SourceProgram|expand: ['%runners%', '%office%', notepad, calc]
  ordinary:
    - SourceImage|fieldref: TargetImage
    - StartFunction: CtrlRoutine
  condition: either and not ordinary
---
title: starts a thread in another process, in code that is in no file or to load a library
name: injects-code
points: 2
tags: [attack.t1055]
logsource: {product: windows, category: create_remote_thread}
detection:
  either:
    - StartModule: ['', '-']
    - StartFunction|startswith: LoadLibrary
  ordinary:
    - SourceProgram: [csrss, dwm, msmpeng]
    - SourcePlace: programs
  condition: either and not ordinary
---
title: runs other code than its file holds
name: hollowed
points: 2
tags: [attack.t1055.012]
logsource: {product: windows, category: process_tampering}
detection:
  selection:
    Type|contains: replaced
  ordinary:
    Place: [programs, appdata]
  condition: selection and not ordinary
---
title: reads the disk past the file system
name: raw-disk
points: 2
tags: [attack.t1006]
logsource: {product: windows, category: raw_access_thread}
detection:
  either:
    - Place|expand: '%loose%'
    - Program|expand: '%powershell%'
  condition: either
---
title: runs PowerShell's engine without being PowerShell
name: hosts-powershell
points: 3
tags: [attack.t1059.001]
logsource: {product: windows, category: image_load}
detection:
  selection:
    ImageLoaded|endswith: ['\System.Management.Automation.dll', '\System.Management.Automation.ni.dll']
  either:
    - Place|expand: '%loose%'
    - Program|expand: [
        '%script_hosts%', '%office%', rundll32, regsvr32, notepad, explorer, svchost, spoolsv, lsass, msbuild,
        installutil, regasm, werfault,
        ]
  ordinary:
    Program|expand: '%powershell%'
  condition: selection and either and not ordinary
---
title: loads .NET, for which it has no use of its own
name: hosts-dotnet
points: 3
tags: [attack.t1620]
logsource: {product: windows, category: image_load}
detection:
  selection:
    ImageLoaded|endswith: ['\clr.dll', '\mscorwks.dll']
    Program|expand: ['%script_hosts%', regsvr32, notepad, wmic, lsass, spoolsv, werfault, calc]
  condition: selection
---
title: is a core Windows process that loads an unsigned library
name: unsigned-in-a-service
points: 3
tags: [attack.t1574.001]
logsource: {product: windows, category: image_load}
detection:
  selection:
    Program: [lsass, spoolsv, svchost, winlogon, services, dns, msdtc, searchindexer]
    Signed: false
  ordinary:
    - Company|startswith: Microsoft
    - LoadedPlace: programs
  condition: selection and not ordinary
---
title: elevates itself and loads an unsigned library
name: unsigned-in-an-elevated-program
points: 3
tags: [attack.t1548.002]
logsource: {product: windows, category: image_load}
detection:
  selection:
    Program|expand: ['%self_elevating%', dism, mmc, wsreset, dllhost]
    Signed: false
    ImageLoaded|endswith: '.dll'
  ordinary:
    - Company|startswith: Microsoft
    - LoadedPlace: programs
    - ImageLoaded|contains: '\assembly\'
  condition: selection and not ordinary
---
title: is a Windows program that loads an unsigned library from a loose folder
name: windows-loads-a-loose-library
points: 2
tags: [attack.t1574.001]
logsource: {product: windows, category: image_load}
detection:
  selection:
    Place: system
    LoadedPlace|expand: '%loose%'
    Signed: false
  condition: selection
---
title: loads a library with a Windows name from outside Windows
name: side-loads
points: 2
tags: [attack.t1574.001]
logsource: {product: windows, category: image_load}
detection:
  selection:
    LoadedPlace|expand: ['%loose%', programdata]
    ImageLoaded|re: '(?i)\\(version|winmm|cryptbase|cryptsp|dismcore|wtsapi32|userenv|uxtheme|dwmapi|secur32|mpsvc|mpclient|wininet|winhttp|propsys|profapi|netutils|sspicli|duser|dui70|wwlib|msi|amsi)\.dll$'
  ordinary:
    Signed: true
  condition: selection and not ordinary
---
title: loads a script engine, for which it has no use of its own
name: runs-a-scriptlet
points: 3
tags: [attack.t1220]
logsource: {product: windows, category: image_load}
detection:
  either:
    - Program: wmic
      ImageLoaded|endswith: ['\jscript.dll', '\vbscript.dll']
    - Program: [regsvr32, cmstp, rundll32]
      ImageLoaded|endswith: '\scrobj.dll'
  condition: either
---
title: is a document program that loads the scripting interface of WMI or of tasks
name: document-uses-wmi
points: 2
tags: [attack.t1047]
logsource: {product: windows, category: image_load}
detection:
  selection:
    Program|expand: '%office%'
    ImageLoaded|endswith: ['\wbemdisp.dll', '\taskschd.dll']
  condition: selection
---
title: loads Windows' libraries for stored passwords or memory dumps
name: loads-credential-libraries
points: 1
tags: [attack.t1003]
logsource: {product: windows, category: image_load}
detection:
  selection:
    Place|expand: '%loose%'
    ImageLoaded|endswith: ['\vaultcli.dll', '\samlib.dll', '\dbgcore.dll', '\credui.dll']
  condition: selection
---
title: A driver was loaded from a loose folder, or without a valid signature
name: loose-driver
points: 3
tags: [attack.t1068]
logsource: {product: windows, category: driver_load}
detection:
  either:
    - LoadedPlace: [hideout, downloads, profile, root]
    - Signed: false
      SignatureStatus|neq: Unavailable
  condition: either
---
title: uses the pipe of a remote execution or credential tool
name: tool-pipe
points: 3
tags: [attack.t1569.002]
logsource: {product: windows, category: pipe_created}
detection:
  selection:
    PipeName|re|expand: '(?i)%remote_execution_pipes%|^\\(msse-\d+-server|postex_|msagent_[0-9a-f]{2,4}$|status_[0-9a-f]{2}$|lsadump|cachedump|wceservice)'
  condition: selection
---
title: makes a pipe that poses as a Windows service's, to steal its token
name: impersonation-pipe
points: 4
tags: [attack.t1134.001]
logsource: {product: windows, category: pipe_created}
detection:
  selection:
    PipeName|re: '(?i).[\\/]pipe[\\/](spoolss|srvsvc|epmapper|lsarpc|efsrpc)$'
  condition: selection
---
title: hosts PowerShell without being PowerShell
name: powershell-pipe
points: 2
tags: [attack.t1059.001]
logsource: {product: windows, category: pipe_created}
detection:
  selection:
    EventID: 17
    PipeName|startswith: '\PSHost'
  ordinary:
    - Program|expand: [
        '%powershell%', wsmprovhost, sdiagnhost, servermanager, dsac, mmc, w3wp, wmiprvse, runscripthelper,
        ]
    - Place: programs
  condition: selection and not ordinary
---
title: serves the service manager or the task scheduler to another machine
name: remote-control-pipe
points: 2
tags: [attack.t1569.002]
logsource: {product: windows, category: pipe_created}
detection:
  selection:
    EventID: 18
    Image: System
    PipeName: ['\svcctl', '\ntsvcs', '\atsvc']
  condition: selection
---
title: is a program in a loose folder that uses a Windows service's pipe
name: loose-program-pipe
points: 1
tags: [attack.t1559]
logsource: {product: windows, category: pipe_created}
detection:
  selection:
    Place|expand: '%loose%'
    PipeName: ['\lsass', '\samr', '\spoolss', '\efsrpc', '\svcctl', '\ntsvcs']
  condition: selection
---
title: A pipe was opened from another machine
name: remote-pipe
points: 0
logsource: {product: windows, category: pipe_created}
detection:
  selection:
    EventID: 18
    Image: System
  condition: selection
---
title: Another machine tried many pipes at once
name: pipe-sweep
points: 3
tags: [attack.t1046]
correlation:
  type: value_count
  rules: [remote-pipe]
  group-by: [Computer]
  timespan: 1m
  condition: {gte: 8, field: PipeName}
---
title: opens the memory of the process that holds credentials
name: opens-lsass
points: 3
tags: [attack.t1003.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4656, 4663]
    ObjectType: Process
    ObjectName|endswith: '\lsass.exe'
    AccessMask|re|expand: '%reads_memory%'
  either:
    - CallerPlace|expand: '%outside_windows%'
    - CallerProgram|expand: ['%runners%', taskmgr, rdrleakdiag]
  condition: selection and either
---
title: opens the part of the registry that holds password hashes
name: opens-password-hashes
points: 3
tags: [attack.t1003.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4656, 4663]
    ObjectName|re: '(?i)^\\registry\\machine\\(sam\\sam\\domains|sam$|security\\(policy\\secrets|cache))|\\control\\lsa\\(jd|skew1|gbg)$'
  either:
    - CallerPlace|expand: '%outside_windows%'
    - CallerProgram|expand: ['%runners%', reg]
  condition: selection and either
---
title: takes the right to debug any process, or to act as the system
name: debug-privilege
points: 2
tags: [attack.t1134]
logsource: {product: windows, service: security}
detection:
  selection:
    CallerPlace|expand: ['%loose%', elsewhere]
  either:
    - EventID: 4703
      EnabledPrivilegeList|re: '^\s*SeDebugPrivilege\s*$'
    - EventID: [4673, 4674]
      PrivilegeList|contains: [SeTcbPrivilege, SeDebugPrivilege]
  condition: selection and either
---
title: asks to be a logon process, as ticket tools do
name: registers-as-logon-process
points: 3
tags: [attack.t1558]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4673
    Service|startswith: LsaRegisterLogonProcess
    Keywords: '0x8010000000000000'
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: reads the passwords that a browser or Windows has stored
name: reads-stored-passwords
points: 3
tags: [attack.t1555.003]
logsource: {product: windows, category: file_access}
detection:
  selection:
    FileName|re: '(?i)\\(login data|logins\.json|key[34]\.db|ntds\.dit)$|\\microsoft\\(credentials|protect)\\.'
  either:
    - Place|expand: ['%loose%', elsewhere]
    - Program|expand: '%runners%'
  condition: selection and either
