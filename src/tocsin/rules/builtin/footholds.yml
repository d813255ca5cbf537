# Services, tasks, subscriptions, background transfers, and execution through shares and pipes.
title: A service was installed
name: new-service
points: 0.25
tags: [attack.t1543.003]
logsource: {product: windows, category: service_creation}
detection:
  selection:
    ServiceName|exists: true
  condition: selection
---
title: A service was installed that runs a shell or script
name: service-runs-a-command
points: 3
tags: [attack.t1569.002]
logsource: {product: windows, category: service_creation}
detection:
  selection:
    PlainCommand|re|expand: '%command%|%script_file%'
  condition: selection
---
title: A service was installed from a folder that users can write to
name: service-in-a-loose-folder
points: 2
tags: [attack.t1543.003]
logsource: {product: windows, category: service_creation}
detection:
  selection:
    PlainCommand|re: '\\(te?mp|downloads|desktop|public|appdata|perflogs|\$recycle\.bin)\\|\x25te?mp\x25|^"?.:\\(programdata\\)?[^\\]+\.exe'
  condition: selection
---
title: A service was installed from a share or pipe
name: service-from-a-share
points: 3
tags: [attack.t1569.002]
logsource: {product: windows, category: service_creation}
detection:
  selection:
    PlainCommand|re: '^"?\\\\[^?]'
  condition: selection
---
title: A service was installed from the top of the Windows folder, where the ADMIN$ share leads
name: service-dropped-through-a-share
points: 3
tags: [attack.t1569.002]
logsource: {product: windows, category: service_creation}
detection:
  selection:
    PlainCommand|re: '^"?\x25(systemroot|windir)\x25\\[^\\]+\.exe'
  condition: selection
---
title: The service of a remote execution or credential tool was installed
name: remote-execution-service
points: 3
tags: [attack.t1569.002]
logsource: {product: windows, category: service_creation}
detection:
  either:
    - ServiceName|re: '(?i)^(psexesvc|paexec|remcom|winexesvc|csexec|btobto|mimi(drv|katz)|pwdump|wceservice|gsecdump|cachedump|krbscm)'
    - PlainCommand|re: 'psexesvc|paexec|remcomsvc|winexesvc|mimidrv'
  condition: either
---
title: A service was installed under a random name
name: service-with-a-random-name
points: 2
tags: [attack.t1569.002]
logsource: {product: windows, category: service_creation}
detection:
  selection:
    ServiceName|re: '^[A-Za-z]{16}$'
  also:
    ServiceName|re: '([A-Z][a-z]?){5}'
  condition: selection and also
---
title: A service was installed that names a program without a folder
name: service-of-a-bare-program
points: 2
tags: [attack.t1543.003]
logsource: {product: windows, category: service_creation}
detection:
  selection:
    PlainCommand|re: '^"?[\w-]+\.exe'
  condition: selection
---
title: A task was scheduled that runs a shell, a script or a loose program
name: task-runs-a-script
points: 2
tags: [attack.t1053.005]
logsource: {product: windows, category: task_creation}
detection:
  selection:
    PlainCommand|re|expand: '\b(%shells%|%script_hosts%|regsvr32)\b|%script_file%|\\(te?mp|public|downloads|desktop)\\'
  ordinary:
    TaskName|startswith: '\Microsoft\Windows\'
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: A user scheduled or changed a task among Windows' own
name: task-hides-among-windows
points: 2
tags: [attack.t1036.004]
logsource: {product: windows, category: task_creation}
detection:
  selection:
    TaskName|startswith: '\Microsoft\Windows\'
    PlainCommand|re|expand: '\b(%shells%|%script_hosts%)\b'
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A user scheduled a task
name: task-created
points: 0.5
tags: [attack.t1053.005]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4698
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A task was deleted
name: task-deleted
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4699
  condition: selection
---
title: A task was deleted within a minute of being scheduled
name: short-lived-task
points: 3
tags: [attack.t1053.005]
correlation:
  type: temporal_ordered
  rules: [task-created, task-deleted]
  group-by: [Computer, TaskName]
  timespan: 1m
---
title: A user logged on from another machine
name: network-session
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: 3
  ordinary:
    - TargetUserName|re|expand: '%no_person%'
    - IpAddress: ['127.0.0.1', '::1']
  condition: selection and not ordinary
---
title: A user created a task or a service
name: task-or-service
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4697, 4698]
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A task or a service was created from another machine
name: remote-task-or-service
points: 3
tags: [attack.t1021]
correlation:
  type: temporal_ordered
  rules: [network-session, task-or-service]
  group-by: [Computer, session]
  timespan: 10m
  aliases:
    session: {network-session: TargetLogonId, task-or-service: SubjectLogonId}
---
title: A program or script was written through an administrative share
name: code-through-a-share
points: 3
tags: [attack.t1570]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    ShareName|re: '(?i)\\(admin|[a-z])\$$'
    RelativeTargetName|re|expand: '(?i)%code%'
    AccessMask|re|expand: '%writes%'
  condition: selection
---
title: A user wrote a file through an administrative share
name: file-through-a-share
points: 2
tags: [attack.t1570]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    ShareName|re: '(?i)\\(admin|[a-z])\$$'
    AccessMask|re|expand: '%writes%'
  ordinary:
    - SubjectUserName|endswith: '$'
    - RelativeTargetName|re|expand: '(?i)%code%'
  condition: selection and not ordinary
---
title: A Startup folder was written to through a share
name: startup-through-a-share
points: 3
tags: [attack.t1547.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    RelativeTargetName|contains: '\Programs\Startup\'
    AccessMask|re|expand: '%writes%'
  condition: selection
---
title: A remote command's output was fetched through an administrative share
name: output-through-a-share
points: 4
tags: [attack.t1021.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    ShareName|re: '(?i)\\(admin|[a-z])\$$'
    RelativeTargetName|re: '(?i)(^|\\)__(output|\d{5}[\d.]*)$|^(system32|temp)\\[a-z]{8}\.tmp$'
  condition: selection
---
title: A store of passwords was read or written through a share
name: secrets-through-a-share
points: 4
tags: [attack.t1003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    RelativeTargetName|re: '(?i)(^|\\)(ntds\.dit|lsass[^\\]*\.(dmp|zip)|[^\\]*\.kirbi|(sam|security|system)\.(save|hiv|hive|bak))$|\\config\\(sam|security)$'
  condition: selection
---
title: A user's stored passwords were read through an administrative share
name: user-secrets-through-a-share
points: 3
tags: [attack.t1555]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    ShareName|re: '(?i)\\[a-z]\$$'
    RelativeTargetName|re: '(?i)\\microsoft\\(credentials|protect|vault)\\.|\\(login data|logins\.json|key4\.db)$'
  condition: selection
---
title: A remote execution tool's pipe was opened
name: remote-execution-pipe
points: 4
tags: [attack.t1569.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    RelativeTargetName|re|expand: '(?i)%remote_execution_pipes%'
    ShareName|endswith: 'IPC$'
  condition: selection
---
title: A user on another machine opened the service manager
name: service-manager-pipe
points: 2
tags: [attack.t1569.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    RelativeTargetName: svcctl
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: A user on another machine opened the task scheduler's old interface
name: scheduler-pipe
points: 3
tags: [attack.t1053.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    RelativeTargetName: atsvc
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: A user on another machine opened the registry
name: registry-pipe
points: 2
tags: [attack.t1012]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    RelativeTargetName: winreg
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: A pipe was opened that can force this machine to log on elsewhere, or give up its backup key
name: coercion-pipe
points: 3
tags: [attack.t1187]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
  either:
    - RelativeTargetName: [efsrpc, FssagentRpc, protected_storage]
    - RelativeTargetName: [lsarpc, netdfs]
      SubjectUserSid: S-1-5-7
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and either and not ordinary
---
title: A user on another machine opened the print spooler
name: spooler-pipe
points: 1
tags: [attack.t1187]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    RelativeTargetName: spoolss
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: A user on another machine asked for accounts, sessions or shares
name: survey-pipe
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    RelativeTargetName: [samr, lsarpc, srvsvc, wkssvc, winreg, svcctl]
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: A user on another machine surveyed accounts, sessions and shares at once
name: remote-survey
points: 2
tags: [attack.t1087]
correlation:
  type: value_count
  rules: [survey-pipe]
  group-by: [Computer, SubjectUserName, IpAddress]
  timespan: 1m
  condition: {gte: 3, field: RelativeTargetName}
---
title: A user on another machine opened an administrative share
name: administrative-share
points: 1
tags: [attack.t1021.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [5140, 5145]
    ShareName|re: '(?i)\\(admin|[a-z])\$$'
  ordinary:
    - SubjectUserName|endswith: '$'
    - IpAddress: ['127.0.0.1', '::1']
  condition: selection and not ordinary
---
title: A user opened a share
name: share-opened
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [5140, 5145]
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: One account opened the shares of many machines at once
name: share-sweep
points: 3
tags: [attack.t1135]
correlation:
  type: value_count
  rules: [share-opened]
  group-by: [SubjectUserName, IpAddress]
  timespan: 2m
  condition: {gte: 15, field: Computer}
---
title: A group policy's tasks, scripts or rights were written
name: policy-file-written
points: 2
tags: [attack.t1484.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5145
    ShareName|endswith: SYSVOL
    RelativeTargetName|endswith: ['ScheduledTasks.xml', 'scripts.ini', 'GptTmpl.inf']
    AccessMask|re|expand: '%writes%'
  condition: selection
---
title: A user created or changed a share
name: share-created
points: 1
tags: [attack.t1021.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [5142, 5143]
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A user shared a whole drive or a Windows folder
name: system-folder-shared
points: 3
tags: [attack.t1021.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5142
    ShareLocalPath|re: '(?i)^.:\\?$|^.:\\windows'
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A user opened the service manager with every right
name: service-manager-taken
points: 2
tags: [attack.t1543.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4656
    ObjectType: 'SC_MANAGER OBJECT'
    AccessMask: '0xf003f'
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A user changed who may control a service
name: service-permissions
points: 3
tags: [attack.t1574.011]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4674, 4670]
    ObjectType: 'SERVICE OBJECT'
  either:
    - EventID: 4670
    - AccessMask|contains: '%%1539'
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and either and not ordinary
---
title: A WMI subscription was made to run a command or script
name: wmi-consumer
points: 3
tags: [attack.t1546.003]
logsource: {product: windows, category: wmi_event}
detection:
  selection:
    EventID: 20
  condition: selection
---
title: A WMI subscription was changed
name: wmi-subscription
points: 2
tags: [attack.t1546.003]
logsource: {product: windows, category: wmi_event}
detection:
  selection:
    EventID: [19, 21]
  condition: selection
---
title: A WMI subscription was made to run a command or script
name: wmi-binding
points: 3
tags: [attack.t1546.003]
logsource: {product: windows, service: wmi}
detection:
  selection:
    EventID: 5861
    CONSUMER|startswith: [CommandLineEventConsumer, ActiveScriptEventConsumer]
  ordinary:
    CONSUMER|contains: BVTConsumer
  condition: selection and not ordinary
---
title: A task was registered
name: task-registered
points: 0
logsource: {product: windows, service: taskscheduler}
detection:
  selection:
    EventID: 106
  ordinary:
    TaskName|startswith: '\Microsoft\'
  condition: selection and not ordinary
---
title: A task was removed
name: task-removed
points: 0
logsource: {product: windows, service: taskscheduler}
detection:
  selection:
    EventID: 141
  condition: selection
---
title: A task was deleted within a minute of being scheduled
name: short-lived-registered-task
points: 2
tags: [attack.t1053.005]
correlation:
  type: temporal_ordered
  rules: [task-registered, task-removed]
  group-by: [Computer, TaskName]
  timespan: 1m
---
title: A task started a program in a folder where no software belongs
name: task-starts-a-loose-program
points: 2
tags: [attack.t1053.005]
logsource: {product: windows, service: taskscheduler}
detection:
  selection:
    EventID: 129
    Path|re: '(?i)\\(te?mp|public|downloads|perflogs)\\'
  condition: selection
---
title: A script or Windows tool created a background transfer
name: transfer-by-a-tool
points: 2
tags: [attack.t1197]
logsource: {product: windows, service: bits-client}
detection:
  selection:
    EventID: 3
    processPath|re|expand: '(?i)\\(bitsadmin|%shells%|%script_hosts%|rundll32|regsvr32)\.exe$'
  condition: selection
---
title: A background transfer fetched a script, or code from a bare address
name: transfer-of-a-script
points: 3
tags: [attack.t1197]
logsource: {product: windows, service: bits-client}
detection:
  selection:
    EventID: [59, 60]
    url|re|expand: '(?i)%script_file%$|//(\d+\.){3}\d+(:\d+)?/[^?]*\.(exe|dll)$'
  condition: selection
---
title: A script or Windows tool created a background transfer
name: transfer-by-powershell
points: 2
tags: [attack.t1197]
logsource: {product: windows, service: bits-client}
detection:
  selection:
    EventID: 59
    name: 'BITS Transfer'
  condition: selection
---
title: A background transfer was set to start a program
name: transfer-runs-a-program
points: 2
tags: [attack.t1197]
logsource: {product: windows, service: bits-client}
detection:
  selection:
    EventID: 64
  condition: selection
---
title: Windows Installer ran a package from the web
name: package-from-the-web
points: 3
tags: [attack.t1218.007]
logsource: {product: windows, service: application}
detection:
  selection:
    EventID: [1040, 1042]
    Provider_Name: MsiInstaller
    Data|re: '(?i)^https?://'
  condition: selection
---
title: SQL Server was set to run commands or foreign code
name: database-runs-commands
points: 3
tags: [attack.t1505.001]
logsource: {product: windows, service: application}
detection:
  selection:
    EventID: 15457
    Data|re: '(?is)^(xp_cmdshell|clr enabled|ole automation procedures)\s+0\s+1'
  condition: selection
---
title: SQL Server was asked to run a command
name: database-shell
points: 3
tags: [attack.t1505.001]
logsource: {product: windows, service: application}
detection:
  selection:
    EventID: [15281, 33205]
    Data|contains: [xp_cmdshell, sp_oacreate, sp_procoption]
  condition: selection
---
title: SQL Server gained an administrator, or its auditing was changed
name: database-privileges
points: 3
tags: [attack.t1098]
logsource: {product: windows, service: application}
detection:
  selection:
    EventID: 33205
    Data|re: '(?i)statement:.*(sysadmin.{0,20}add member|sp_addsrvrolemember|(drop|alter) (server|database) audit|login \[?sa\]? enable)'
  condition: selection
---
title: The print spooler failed to load a library that it was given
name: printer-plug-in
points: 3
tags: [attack.t1068]
logsource: {product: windows, service: printservice-admin}
detection:
  selection:
    EventID: 808
  ordinary:
    PluginDllName|contains: 'PrintConfig.dll'
  condition: selection and not ordinary
---
title: A library was added to every program's network calls
name: network-provider
points: 2
tags: [attack.t1546]
logsource: {product: windows, service: winsock-ws2help}
detection:
  selection:
    EventID: 1
  condition: selection
