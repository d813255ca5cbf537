# Logons, and guessed or stolen credentials.
title: A logon failed
name: failed-logon
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4625
  condition: selection
---
title: Kerberos refused a password
name: failed-kerberos-password
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4771
    Status: '0x18'
  condition: selection
---
title: NTLM refused a name or password
name: failed-ntlm-password
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4776
    Status: ['0xc000006a', '0xc0000064', '0xc0000234', '0xc0000072']
  condition: selection
---
title: Kerberos was asked for an unknown or disabled account
name: unknown-kerberos-account
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4768
    Status: ['0x6', '0x12']
  condition: selection
---
title: A user logged on
name: user-logon
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: [2, 3, 7, 8, 10]
  ordinary:
    TargetUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A logon used another's credentials
name: explicit-credentials
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4648
  ordinary:
    TargetUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: An account was locked out
name: lockout
points: 1
tags: [attack.t1110]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4740
  condition: selection
---
title: Several logons of one account failed
name: repeated-failures
points: 1
tags: [attack.t1110.001]
correlation:
  type: event_count
  rules: [failed-logon, failed-kerberos-password]
  group-by: [Computer, TargetUserName]
  timespan: 10m
  condition: {gte: 5}
---
title: An account's password was guessed at
name: password-guessing
points: 3
tags: [attack.t1110.001]
correlation:
  type: event_count
  rules: [failed-logon, failed-kerberos-password]
  group-by: [Computer, TargetUserName]
  timespan: 10m
  condition: {gte: 15}
---
title: An account's password was guessed at
name: password-guessing-by-ntlm
points: 3
tags: [attack.t1110.001]
correlation:
  type: event_count
  rules: [failed-ntlm-password]
  group-by: [Computer, TargetUserName]
  timespan: 10m
  condition: {gte: 15}
---
title: An account's password was guessed at
name: slow-password-guessing
points: 3
tags: [attack.t1110.001]
correlation:
  type: event_count
  rules: [failed-logon, failed-kerberos-password]
  group-by: [Computer, TargetUserName, IpAddress]
  timespan: 1d
  condition: {gte: 100}
---
title: One source tried passwords on many accounts
name: password-spraying
points: 3
tags: [attack.t1110.003]
correlation:
  type: value_count
  rules: [failed-logon, failed-kerberos-password]
  group-by: [Computer, IpAddress]
  timespan: 30m
  condition: {gte: 5, field: TargetUserName}
---
title: A logon from another machine failed
name: failed-remote-logon
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4625
    IpAddress|re|expand: '%address%'
  ordinary:
    IpAddress: ['127.0.0.1', '::1']
  condition: selection and not ordinary
---
title: One source tried passwords on many accounts
name: password-spraying-across-machines
points: 3
tags: [attack.t1110.003]
correlation:
  type: value_count
  rules: [failed-remote-logon]
  group-by: [IpAddress]
  timespan: 30m
  condition: {gte: 5, field: TargetUserName}
---
title: One source tried passwords on many accounts
name: password-spraying-by-ntlm
points: 3
tags: [attack.t1110.003]
correlation:
  type: value_count
  rules: [failed-ntlm-password]
  group-by: [Workstation]
  timespan: 30m
  condition: {gte: 5, field: TargetUserName}
---
title: One account tried the credentials of many others
name: password-spraying-from-here
points: 3
tags: [attack.t1110.003]
correlation:
  type: value_count
  rules: [explicit-credentials]
  group-by: [Computer, SubjectUserName]
  timespan: 10m
  condition: {gte: 6, field: TargetUserName}
---
title: One source asked Kerberos for many accounts that do not exist
name: account-guessing
points: 3
tags: [attack.t1087.002]
correlation:
  type: value_count
  rules: [unknown-kerberos-account]
  group-by: [IpAddress]
  timespan: 30m
  condition: {gte: 4, field: TargetUserName}
---
title: Many accounts were locked out
name: many-lockouts
points: 3
tags: [attack.t1110.003]
correlation:
  type: value_count
  rules: [lockout]
  group-by: [Computer]
  timespan: 30m
  condition: {gte: 5, field: TargetUserName}
---
title: An account logged on after its password was guessed at
name: guessed-password
points: 4
tags: [attack.t1078]
correlation:
  type: temporal_ordered
  rules: [password-guessing, user-logon]
  group-by: [Computer, TargetUserName]
  timespan: 30m
---
title: A source logged on after trying passwords on many accounts
name: sprayed-password
points: 4
tags: [attack.t1078]
correlation:
  type: temporal_ordered
  rules: [password-spraying, user-logon]
  group-by: [Computer, IpAddress]
  timespan: 30m
---
title: A logon broke an account's restrictions
name: forbidden-logon
points: 1
tags: [attack.t1078]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4625
  either:
    - Status: ['0xc000006f', '0xc0000070', '0xc0000072', '0xc000015b', '0xc0000413']
    - SubStatus: ['0xc000006f', '0xc0000070', '0xc0000072', '0xc0000193']
  condition: selection and either
---
title: An account logged on by Remote Desktop
name: remote-desktop-logon
points: 0.5
tags: [attack.t1021.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: 10
  condition: selection
---
title: An account with a valid password was denied Remote Desktop
name: remote-desktop-denied
points: 2
tags: [attack.t1021.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4825
  condition: selection
---
title: Remote Desktop was used from the Internet
name: remote-desktop-from-outside
points: 3
tags: [attack.t1133]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: [10, 7]
    IpAddress|re|expand: '%address%'
  ordinary:
    IpAddress|cidr|expand: '%inside%'
  condition: selection and not ordinary
---
title: A network logon came from the Internet
name: network-logon-from-outside
points: 2
tags: [attack.t1133]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: 3
    IpAddress|re|expand: '%address%'
  ordinary:
    IpAddress|cidr|expand: '%inside%'
  condition: selection and not ordinary
---
title: Remote Desktop was used from the machine itself, as through a tunnel
name: remote-desktop-through-a-tunnel
points: 3
tags: [attack.t1572]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: 10
    IpAddress: ['127.0.0.1', '::1']
  condition: selection
---
title: A session was given other network credentials, as passing a hash does
name: pass-the-hash
points: 3
tags: [attack.t1550.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: 9
    LogonProcessName|startswith: seclogo
  condition: selection
---
title: A script or loose program made a token with other credentials
name: new-credentials-by-a-tool
points: 2
tags: [attack.t1134.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: 9
    LogonProcessName|startswith: advapi
  either:
    - CallerProgram|expand: '%runners%'
    - CallerPlace|expand: '%loose%'
  condition: selection and either
---
title: The built-in administrator logged on over the network with NTLM
name: administrator-by-ntlm
points: 2
tags: [attack.t1550.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: 3
    AuthenticationPackageName: NTLM
    TargetUserSid|endswith: '-500'
  condition: selection
---
title: A machine's account logged on with NTLM from a machine of another name
name: relayed-machine-account
points: 3
tags: [attack.t1557.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    AuthenticationPackageName: NTLM
    TargetUserName|endswith: '$'
    WorkstationName|re: '^[^-]'
  ordinary:
    TargetUserName|fieldref|startswith: WorkstationName
  condition: selection and not ordinary
---
title: A privileged or anonymous network logon came from the machine itself, as in a local relay
name: local-relay
points: 3
tags: [attack.t1557.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4624
    LogonType: 3
    IpAddress: '127.0.0.1'
    TargetUserSid: [S-1-5-7, S-1-5-18, '*-500']
  condition: selection
---
title: A web or database server logged on with another account's password
name: server-uses-credentials
points: 3
tags: [attack.t1505.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4648
    CallerProgram|expand: '%servers%'
    TargetServerName: localhost
  ordinary:
    - TargetUserName|re|expand: '%no_person%'
    - SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A script or loose program used another account's password
name: tool-uses-credentials
points: 2
tags: [attack.t1078]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4648
  either:
    - CallerProgram|expand: ['%runners%', net, net1]
    - CallerPlace|expand: '%loose%'
  condition: selection and either
---
title: A browser asked for the account's password to show those that it stores
name: browser-tries-password
points: 2
tags: [attack.t1555.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4625
    CallerProgram: [chrome, msedge]
  condition: selection
---
title: A program posed as a logon process, as ticket tools do
name: unknown-logon-process
points: 3
tags: [attack.t1558]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4611
    LogonProcessName|startswith: User32Logon
  condition: selection
---
title: A Kerberos request was replayed
name: replayed-ticket
points: 3
tags: [attack.t1558]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4649
  condition: selection
---
title: Remote Desktop was used from the Internet
name: session-from-outside
points: 3
tags: [attack.t1133]
logsource: {product: windows, service: terminalservices-localsessionmanager}
detection:
  selection:
    EventID: [21, 25]
    Address|re|expand: '%address%'
  ordinary:
    Address|cidr|expand: '%inside%'
  condition: selection and not ordinary
---
title: Remote Desktop was used from the machine itself, as through a tunnel
name: session-through-a-tunnel
points: 3
tags: [attack.t1572]
logsource: {product: windows, service: terminalservices-localsessionmanager}
detection:
  selection:
    EventID: [21, 25]
    Address: ['127.0.0.1', '::1', '::%16777216']
  condition: selection
---
title: Remote Desktop was used from the Internet
name: connection-from-outside
points: 3
tags: [attack.t1133]
logsource: {product: windows, service: terminalservices-remoteconnectionmanager}
detection:
  selection:
    EventID: 1149
    Param3|re|expand: '%address%'
  ordinary:
    Param3|cidr|expand: '%inside%'
  condition: selection and not ordinary
---
title: Remote Desktop was used from the machine itself, as through a tunnel
name: connection-through-a-tunnel
points: 3
tags: [attack.t1572]
logsource: {product: windows, service: terminalservices-remoteconnectionmanager}
detection:
  selection:
    EventID: 1149
    Param3: ['127.0.0.1', '::1', '::%16777216']
  condition: selection
---
title: Remote Desktop refused a name or password
name: failed-remote-desktop
points: 0
logsource: {product: windows, service: remotedesktopservices-rdpcorets}
detection:
  selection:
    EventID: 140
  condition: selection
---
title: Passwords were guessed at over Remote Desktop
name: remote-desktop-guessing
points: 3
tags: [attack.t1110.001]
correlation:
  type: event_count
  rules: [failed-remote-desktop]
  group-by: [Computer, IPString]
  timespan: 10m
  condition: {gte: 15}
---
title: A Remote Desktop client asked for an internal channel, as an exploit does
name: remote-desktop-exploit
points: 3
tags: [attack.t1210]
logsource: {product: windows, service: remotedesktopservices-rdpcorets}
detection:
  selection:
    EventID: 148
    ChannelName: MS_T120
  condition: selection
---
title: SSH refused a name or password
name: failed-ssh
points: 0
logsource: {product: windows, service: openssh}
detection:
  selection:
    EventID: 4
    payload|startswith: ['Failed password', 'Invalid user']
  condition: selection
---
title: Passwords were guessed at over SSH
name: ssh-guessing
points: 3
tags: [attack.t1110.001]
correlation:
  type: event_count
  rules: [failed-ssh]
  group-by: [Computer]
  timespan: 10m
  condition: {gte: 10}
---
title: SQL Server refused a logon
name: failed-database-logon
points: 0
logsource: {product: windows, service: application}
detection:
  selection:
    EventID: 18456
  condition: selection
---
title: Passwords were guessed at in SQL Server
name: database-guessing
points: 3
tags: [attack.t1110.001]
correlation:
  type: event_count
  rules: [failed-database-logon]
  group-by: [Computer]
  timespan: 10m
  condition: {gte: 10}
---
title: A remote management shell was opened
name: remote-shell
points: 1
tags: [attack.t1021.006]
logsource: {product: windows, service: winrm}
detection:
  selection:
    EventID: 91
  condition: selection
