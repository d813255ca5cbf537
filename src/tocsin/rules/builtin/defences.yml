# Cleared logs, weakened protection, and what Windows' own defences found.
title: The Security log was cleared
name: security-log-cleared
points: 3
tags: [attack.t1070.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [1102, 517]
  condition: selection
---
title: A log was cleared
name: log-cleared-in-an-export
points: 3
tags: [attack.t1070.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 104
  condition: selection
---
title: A user turned auditing off
name: auditing-reduced
points: 3
tags: [attack.t1562.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4719, 4912]
    AuditPolicyChanges|contains: ['%%8448', '%%8450', removed]
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: The system or a policy turned auditing off
name: auditing-reduced-by-system
points: 1
tags: [attack.t1562.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4719
    AuditPolicyChanges|contains: ['%%8448', '%%8450', removed]
    SubjectUserName|endswith: '$'
  condition: selection
---
title: The protection of auditing was changed
name: audit-settings
points: 2
tags: [attack.t1562.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4715, 4906]
  condition: selection
---
title: Windows started with its checks of drivers turned off
name: driver-checks-off
points: 2
tags: [attack.t1553.006]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4826
  either:
    - TestSigning: '%%1842'
    - DisableIntegrityChecks: '%%1842'
  condition: selection and either
---
title: Windows started with kernel debugging
name: kernel-debugging
points: 2
tags: [attack.t1553.006]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4826
    KernelDebug: '%%1842'
  condition: selection
---
title: A script or loose program set the clock
name: clock-changed
points: 2
tags: [attack.t1070.006]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4616
  either:
    - CallerProgram|expand: ['%shells%', '%script_hosts%']
    - CallerPlace|expand: '%loose%'
  condition: selection and either
---
title: The process that holds credentials loaded a package that is not Windows' own
name: foreign-security-package
points: 3
tags: [attack.t1547.005]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4622
    SecurityPackageName|re: '\w'
  ordinary:
    SecurityPackageName|re: '(?i)\\system32\\(lsasrv|negoexts|kerberos|msv1_0|tspkg|pku2u|cloudap|wdigest|schannel|livessp|credssp|msoidssp|sfapm)\.dll'
  condition: selection and not ordinary
---
title: The firewall was turned off
name: firewall-off-by-audit
points: 2
tags: [attack.t1562.004]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4950
    SettingType|contains: Enable
    SettingValue: 'No'
  condition: selection
---
title: A log was cleared
name: log-cleared
points: 3
tags: [attack.t1070.001]
logsource: {product: windows, service: system}
detection:
  selection:
    EventID: 104
  ordinary:
    Provider_Name|re: '.'
    Provider_Name|neq: Microsoft-Windows-Eventlog
  condition: selection and not ordinary
---
title: A service that protects or logs was disabled
name: protection-service-disabled
points: 3
tags: [attack.t1562.001]
logsource: {product: windows, service: system}
detection:
  selection:
    EventID: 7040
    param4: [EventLog, WinDefend, Sense, MpsSvc, 'Sysmon*', wscsvc]
    param2: [disabled, deaktiviert, désactivé, deshabilitado]
  condition: selection
---
title: A service that protects or logs ended unexpectedly
name: protection-service-crashed
points: 2
tags: [attack.t1562.002]
logsource: {product: windows, service: system}
detection:
  selection:
    EventID: [7031, 7034]
    param1|contains: ['Event Log', Defender, Sysmon]
  condition: selection
---
title: The process that holds credentials crashed
name: credential-process-crashed
points: 2
tags: [attack.t1003.001]
logsource: {product: windows, service: application}
detection:
  selection:
    EventID: 1000
  either:
    - Data|startswith: 'lsass.exe'
    - AppName: 'lsass.exe'
  condition: selection and either
---
title: Defender found a threat
name: defender-detection
points: 3
tags: [attack.t1204]
logsource: {product: windows, service: windefend}
detection:
  selection:
    EventID: [1006, 1007, 1008, 1015, 1116, 1117, 1118, 1119]
  condition: selection
---
title: Defender blocked a risky action or a change to itself
name: defender-blocked
points: 2
tags: [attack.t1204]
logsource: {product: windows, service: windefend}
detection:
  selection:
    EventID: [1121, 1123, 1126, 5013]
  condition: selection
---
title: Defender's protection was turned off
name: defender-off
points: 3
tags: [attack.t1562.001]
logsource: {product: windows, service: windefend}
detection:
  selection:
    EventID: [5001, 5010, 5012]
  condition: selection
---
title: Defender was told to skip a folder, process or kind of file
name: defender-exclusion
points: 3
tags: [attack.t1562.001]
logsource: {product: windows, service: windefend}
detection:
  selection:
    EventID: 5007
    NewValue|contains: '\Exclusions\'
  condition: selection
---
title: One of Defender's protections was disabled
name: defender-weakened
points: 2
tags: [attack.t1562.001]
logsource: {product: windows, service: windefend}
detection:
  selection:
    EventID: 5007
    NewValue|re: '(?i)\\Disable(Realtime|Behavior|IOAV|Script|OnAccess|Intrusion|BlockAtFirst)\w* = 0x1'
  condition: selection
---
title: The firewall was turned off
name: firewall-off
points: 3
tags: [attack.t1562.004]
logsource: {product: windows, service: firewall-as}
detection:
  selection:
    EventID: [2003, 2082]
    SettingType: 1
    SettingValue: '00000000'
  condition: selection
---
title: A script or loose program was let through the firewall
name: firewall-opened
points: 2
tags: [attack.t1562.004]
logsource: {product: windows, service: firewall-as}
detection:
  selection:
    EventID: [2004, 2071, 2097]
    Action: 3
    ApplicationPath|re|expand: '(?i)\\(public|perflogs|windows\\te?mp)\\|\\(%shells%|%script_hosts%|rundll32|regsvr32)\.exe$'
  condition: selection
---
title: A firewall rule was added by command
name: firewall-rule-by-command
points: 1
tags: [attack.t1562.004]
logsource: {product: windows, service: firewall-as}
detection:
  selection:
    EventID: [2004, 2071, 2097]
    ModifyingApplication|endswith: ['\netsh.exe', '\WmiPrvSE.exe']
  condition: selection
---
title: AppLocker blocked a program or script
name: program-blocked
points: 1
tags: [attack.t1204.002]
logsource: {product: windows, service: applocker}
detection:
  selection:
    EventID: [8004, 8007]
  condition: selection
---
title: Sysmon was stopped
name: sysmon-stopped
points: 2
tags: [attack.t1562.001]
logsource: {product: windows, category: sysmon_status}
detection:
  selection:
    State: Stopped
  condition: selection
