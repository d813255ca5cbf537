# Kerberos, accounts, groups and the directory. The %% codes are those of Windows' message table for auditing.
title: A ticket was issued for a service that runs as a user
name: service-ticket
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4769
    Status: '0x0'
  ordinary:
    - ServiceName: ['*$', 'krbtgt*']
    - TargetUserName|contains: '$'
  condition: selection and not ordinary
---
title: A service ticket was issued with a cipher that is quick to crack
name: weak-service-ticket
points: 2
tags: [attack.t1558.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4769
    Status: '0x0'
    TicketEncryptionType: ['0x17', '0x18', '0x1', '0x3']
  ordinary:
    - ServiceName: ['*$', 'krbtgt*']
    - TargetUserName|contains: '$'
  condition: selection and not ordinary
---
title: One account took weak tickets for several services
name: kerberoasting
points: 3
tags: [attack.t1558.003]
correlation:
  type: value_count
  rules: [weak-service-ticket]
  group-by: [TargetUserName]
  timespan: 10m
  condition: {gte: 3, field: ServiceName}
---
title: One account took tickets for many services at once
name: kerberoasting-any-cipher
points: 3
tags: [attack.t1558.003]
correlation:
  type: value_count
  rules: [service-ticket]
  group-by: [TargetUserName]
  timespan: 1m
  condition: {gte: 10, field: ServiceName}
---
title: A weak ticket was requested with options that Windows' own client does not send
name: foreign-weak-ticket-request
points: 3
tags: [attack.t1550.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4768, 4769]
    TicketEncryptionType: '0x17'
  either:
    - TicketOptions: ['0x40800010', '0x50800000']
    - EventID: 4769
      TicketOptions: '0x40810010'
  ordinary:
    ServiceName|endswith: '$'
  condition: selection and either and not ordinary
---
title: A ticket was requested with options that Windows' own client does not send
name: foreign-ticket-request
points: 2
tags: [attack.t1550.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4768
    TicketOptions: ['0x40800010', '0x50800000']
  condition: selection
---
title: A user took a ticket for a machine
name: machine-ticket
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4769
    ServiceName|endswith: '$'
  ordinary:
    TargetUserName|contains: '$'
  condition: selection and not ordinary
---
title: One account took tickets for many machines at once
name: machine-sweep
points: 3
tags: [attack.t1018]
correlation:
  type: value_count
  rules: [machine-ticket]
  group-by: [TargetUserName, IpAddress]
  timespan: 2m
  condition: {gte: 20, field: ServiceName}
---
title: A ticket was issued without proof of the password, and can be cracked
name: asrep-roasting
points: 3
tags: [attack.t1558.004]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4768
    Status: '0x0'
    PreAuthType: 0
  condition: selection
---
title: A ticket spells its realm as no controller does, as forged ones may
name: ticket-with-odd-realm
points: 2
tags: [attack.t1558.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4769
    Status: '0x0'
    TargetDomainName|re: '[a-z]'
  condition: selection
---
title: A ticket failed its integrity check
name: ticket-fails-integrity
points: 2
tags: [attack.t1558.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4769
    Status: '0x1f'
  condition: selection
---
title: A service took a ticket in another account's name
name: delegated-ticket
points: 1
tags: [attack.t1550.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4769
    TransmittedServices|contains: '@'
  condition: selection
---
title: A machine's account logged on with a certificate
name: machine-logs-on-by-certificate
points: 2
tags: [attack.t1649]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4768
    TargetUserName|endswith: '$'
    CertThumbprint|re: '\w'
  condition: selection
---
title: An account that is no controller replicated the directory's secrets
name: replication-by-a-user
points: 4
tags: [attack.t1003.006]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4662
    Properties|contains: [
      '1131f6aa-9c07-11d1-f79f-00c04fc2dcd2', '1131f6ad-9c07-11d1-f79f-00c04fc2dcd2',
      '89e95b76-444d-4c62-991a-0facbeda640c',
      ]
  ordinary:
    - SubjectUserName: ['*$', 'MSOL_*', 'AAD_*']
    - SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: A user gave a machine the service names of a domain controller
name: rogue-controller
points: 3
tags: [attack.t1207]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4742
    ServicePrincipalNames|contains: ['GC/', 'E3514235-4B06-11D1-AB04-00C04FC2DCD2/']
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: A domain controller was registered in the directory
name: new-controller-object
points: 3
tags: [attack.t1207]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [5137, 5141]
    ObjectClass: nTDSDSA
  condition: selection
---
title: A user changed the replication of the directory
name: replication-topology
points: 3
tags: [attack.t1207]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4662
    Properties|contains: ['9923a32a-3607-11d2-b9be-0000f87a36b2', '1131f6ac-9c07-11d1-f79f-00c04fc2dcd2']
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: The domain's key to all protected data was read
name: backup-key-read
points: 4
tags: [attack.t1003.004]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4662
    ObjectName|contains: BCKUPKEY
  ordinary:
    SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: A machine's password was set by an anonymous caller
name: anonymous-password-change
points: 4
tags: [attack.t1210]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4742
    SubjectUserSid: S-1-5-7
    PasswordLastSet|re: '\d'
  condition: selection
---
title: A user read a directory object
name: directory-read
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4662, 4661]
    ObjectServer: [DS, 'Security Account Manager']
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: One account read a great many accounts or directory objects at once
name: directory-sweep
points: 3
tags: [attack.t1087.002]
correlation:
  type: value_count
  rules: [directory-read]
  group-by: [Computer, SubjectUserName]
  timespan: 1m
  condition: {gte: 100, field: ObjectName}
---
title: A user asked the account database for the domain's administrators
name: administrators-listed
points: 3
tags: [attack.t1069.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4661
    ObjectType: SAM_GROUP
    ObjectName|endswith: ['-512', '-519', '-518']
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A user opened the domain in the account database
name: password-policy-read
points: 1
tags: [attack.t1201]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4661
    ObjectType: [SAM_DOMAIN, SAM_SERVER]
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A script or tool listed a group's members or an account's groups
name: groups-listed-by-a-tool
points: 2
tags: [attack.t1069.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4798, 4799]
    CallerProcessName|re: '(?i)\\(net1?|powershell|pwsh|wscript|cscript|wmic|rundll32)\.exe$|\\users\\[^\\]+\\(desktop|downloads)\\'
  condition: selection
---
title: Another machine listed a local group's members
name: groups-listed-remotely
points: 2
tags: [attack.t1069.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4799
    CallerProcessId: '0x0'
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: Another machine listed several local groups' members
name: groups-swept-remotely
points: 3
tags: [attack.t1069.001]
correlation:
  type: value_count
  rules: [groups-listed-remotely]
  group-by: [Computer, SubjectUserName]
  timespan: 1m
  condition: {gte: 3, field: TargetUserName}
---
title: A member was added to a group with administrators' powers
name: sensitive-group-member
points: 3
tags: [attack.t1098.007]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4728, 4732, 4756]
  either:
    - TargetSid|re: '^S-1-5-32-(544|548|549|550|551|578)$|^S-1-5-21-.*-(512|516|518|519|520|526|527)$'
    - TargetUserName: [
        Administrators, 'Domain Admins', 'Enterprise Admins', DnsAdmins, 'Organization Management',
        'Exchange Windows Permissions', 'Exchange Trusted Subsystem',
        ]
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: selection and either and not ordinary
---
title: The system added a member to a group with administrators' powers
name: sensitive-group-member-by-system
points: 2
tags: [attack.t1098.007]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4728, 4732, 4756]
    TargetSid|re: '^S-1-5-32-(544|551)$'
    SubjectUserSid: S-1-5-18
  condition: selection
---
title: A member was added to a group with administrators' powers
name: domain-group-member-by-system
points: 3
tags: [attack.t1098.007]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4728, 4756]
    TargetSid|re: '^S-1-5-21-.*-(512|518|519)$'
  condition: selection
---
title: A member was added to a group that may log on remotely
name: remote-access-group-member
points: 2
tags: [attack.t1098.007]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4732
    TargetSid: [S-1-5-32-555, S-1-5-32-580, S-1-5-32-562]
  condition: selection
---
title: A guest, a service or everyone was made an administrator
name: odd-administrator
points: 3
tags: [attack.t1098.007]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4732
    TargetSid: S-1-5-32-544
    MemberSid: ['*-501', '*-513', S-1-5-19, S-1-5-20, S-1-1-0, S-1-5-7, S-1-5-11]
  condition: selection
---
title: An account added itself to a group
name: joins-a-group-itself
points: 3
tags: [attack.t1098.007]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4728, 4756]
    MemberSid|fieldref: SubjectUserSid
  condition: selection
---
title: A member was added to a group
name: member-added
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4728, 4732, 4756]
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A member was removed from a group
name: member-removed
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4729, 4733, 4757]
  condition: selection
---
title: A group had a member for only minutes
name: short-membership
points: 2
tags: [attack.t1098.007]
correlation:
  type: temporal_ordered
  rules: [member-added, member-removed]
  group-by: [TargetSid, MemberSid]
  timespan: 15m
---
title: An account was created
name: account-created
points: 0.25
tags: [attack.t1136]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4720
  ordinary:
    TargetUserName: ['defaultuser*', WDAGUtilityAccount]
  condition: selection and not ordinary
---
title: A user created an account
name: account-created-by-a-user
points: 1
tags: [attack.t1136]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4720
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: An account was deleted
name: account-deleted
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4726
  condition: selection
---
title: An account was deleted soon after it was created
name: short-lived-account
points: 3
tags: [attack.t1136]
correlation:
  type: temporal_ordered
  rules: [account-created, account-deleted]
  group-by: [Computer, TargetUserName]
  timespan: 1h
---
title: A machine's account was created
name: machine-created
points: 1
tags: [attack.t1136.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4741
  condition: selection
---
title: A machine's account was deleted
name: machine-deleted
points: 0
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4743
  condition: selection
---
title: A machine's account was deleted soon after it was created
name: short-lived-machine
points: 3
tags: [attack.t1136.002]
correlation:
  type: temporal_ordered
  rules: [machine-created, machine-deleted]
  group-by: [Computer, TargetUserName]
  timespan: 1h
---
title: An ordinary user created a machine's account
name: machine-created-by-quota
points: 2
tags: [attack.t1136.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4741
    PrivilegeList|contains: SeMachineAccountPrivilege
  condition: selection
---
title: One machine's account created another's
name: machine-creates-account
points: 3
tags: [attack.t1136.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4741
    SubjectUserName|endswith: '$'
    SubjectUserSid|startswith: S-1-5-21-
  condition: selection
---
title: A user account was given a name that hides it among machines
name: hidden-account
points: 4
tags: [attack.t1564.002]
logsource: {product: windows, service: security}
detection:
  either:
    - EventID: 4720
      TargetUserName|endswith: '$'
    - EventID: 4781
      NewTargetUserName|endswith: '$'
      OldTargetUserName|re: '[^$]$'
  ordinary:
    UserAccountControl|contains: '%%2086'
  condition: either and not ordinary
---
title: A machine's account lost the $ of its name, as when posing as a controller
name: machine-renamed-as-user
points: 4
tags: [attack.t1078.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4781
    OldTargetUserName|endswith: '$'
    NewTargetUserName|re: '[^$]$'
  condition: selection
---
title: The built-in administrator was renamed
name: administrator-renamed
points: 2
tags: [attack.t1078]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4781
    TargetSid|endswith: '-500'
  ordinary:
    - OldTargetUserName|fieldref: NewTargetUserName
    - SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: A user enabled the guest or the built-in administrator
name: built-in-account-enabled
points: 3
tags: [attack.t1078.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4722
    TargetSid|endswith: ['-500', '-501', '-503']
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: A user reset another account's password
name: password-reset
points: 1
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4724
  ordinary:
    - SubjectUserName|re|expand: '%no_person%'
    - TargetSid|fieldref: SubjectUserSid
  condition: selection and not ordinary
---
title: The password of the built-in administrator, of krbtgt or of a machine was reset
name: key-password-reset
points: 2
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4724
  either:
    - TargetSid|endswith: ['-500', '-502']
    - TargetUserName|endswith: '$'
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and either and not ordinary
---
title: A password was changed, not reset, by another user, who needs only its hash for that
name: password-changed-by-another
points: 3
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4723
    SubjectUserSid|startswith: S-1-5-21-
  ordinary:
    - TargetSid|fieldref: SubjectUserSid
    - SubjectUserName|endswith: '$'
  condition: selection and not ordinary
---
title: An account was set to need no pre-authentication, or to use DES or a reversible password
name: crackable-account
points: 3
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4720, 4738, 4742]
    UserAccountControl|contains: ['%%2091', '%%2095', '%%2096']
  condition: selection
---
title: A user set an account to need no password
name: no-password
points: 3
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4738
    UserAccountControl|contains: '%%2082'
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: A user set an account to keep its password for ever
name: lasting-password
points: 1.5
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4738
    UserAccountControl|contains: '%%2089'
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: An account was trusted to act as others
name: delegation-allowed
points: 3
tags: [attack.t1134]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4738, 4741, 4742]
  either:
    - UserAccountControl|contains: ['%%2093', '%%2098']
    - AllowedToDelegateTo|contains: '/'
  condition: selection and either
---
title: An account lost its protection from delegation, or its need for a smart card
name: delegation-protection-removed
points: 2
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4738
    UserAccountControl|contains: ['%%2060', '%%2062']
  condition: selection
---
title: An account's logon script was set
name: logon-script-set
points: 2
tags: [attack.t1037.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4738
    ScriptPath|re|expand: '(?i)%code%'
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: A user changed a machine's service names or its name in DNS
name: service-names-changed
points: 2
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4742
  either:
    - ServicePrincipalNames|re: '/|^%%1793$'
    - DnsHostName|contains: '.'
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and either and not ordinary
---
title: An account was given another's identity as SID history
name: sid-history
points: 4
tags: [attack.t1134.005]
logsource: {product: windows, service: security}
detection:
  either:
    - EventID: [4765, 4766]
    - EventID: [4738, 4742]
      SidHistory|contains: S-1-
  condition: either
---
title: The password of the directory's restore mode was set
name: restore-mode-password
points: 3
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4794
  condition: selection
---
title: An attribute that grants access to an account was written
name: sensitive-attribute
points: 3
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5136
    OperationType: '%%14674'
  either:
    - AttributeLDAPDisplayName: [
        msDS-AllowedToActOnBehalfOfOtherIdentity, msDS-AllowedToDelegateTo, sIDHistory, altSecurityIdentities,
        dSHeuristics, primaryGroupID, msDS-GroupMSAMembership, msDS-ManagedAccountPrecededByLink,
        ]
    - AttributeLDAPDisplayName: servicePrincipalName
      ObjectClass: user
    - ObjectClass: controlAccessRight
    - AttributeLDAPDisplayName: defaultSecurityDescriptor
  condition: selection and either
---
title: A user added a logon key to an account
name: shadow-credentials
points: 3
tags: [attack.t1556]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5136
    AttributeLDAPDisplayName: msDS-KeyCredentialLink
  ordinary:
    SubjectUserName: ['*$', 'MSOL_*', 'AAD_*']
  condition: selection and not ordinary
---
title: An account's logon script was set
name: logon-script
points: 2
tags: [attack.t1037.003]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5136
    AttributeLDAPDisplayName: [scriptPath, msTSInitialProgram]
  condition: selection
---
title: Permissions were changed on the domain, on a policy or on the template for administrators
name: key-permissions
points: 3
tags: [attack.t1222.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5136
    AttributeLDAPDisplayName: nTSecurityDescriptor
  either:
    - ObjectClass: [domainDNS, groupPolicyContainer, pKICertificateTemplate]
    - ObjectDN|startswith: ['CN=AdminSDHolder', 'OU=Domain Controllers', 'CN=Domain Admins', 'CN=krbtgt']
  condition: selection and either
---
title: Permissions were changed on the domain, on a policy or on the template for administrators
name: domain-permissions
points: 3
tags: [attack.t1222.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4662
    AccessMask: ['0x40000', '0x80000']
    ObjectType|contains: ['19195a5b-6da0-11d0-afd3-00c04fd930c9', domainDNS]
  condition: selection
---
title: Permissions were changed on a directory object
name: directory-permissions
points: 2
tags: [attack.t1222.001]
logsource: {product: windows, service: security}
detection:
  either:
    - EventID: 5136
      AttributeLDAPDisplayName: nTSecurityDescriptor
    - EventID: 4662
      ObjectServer: DS
      AccessMask: ['0x40000', '0x80000']
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: either and not ordinary
---
title: A group policy was edited or linked
name: policy-edited
points: 1
tags: [attack.t1484.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [5136, 5137, 5141]
  either:
    - ObjectClass: groupPolicyContainer
    - AttributeLDAPDisplayName: gPLink
  condition: selection and either
---
title: A policy that applies to the whole domain or to its controllers was edited
name: default-policy-edited
points: 2
tags: [attack.t1484.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5136
    ObjectDN|contains: ['31B2F340-016D-11D2-945F-00C04FB984F9', '6AC1786C-016F-11D2-945F-00C04FB984F9']
  ordinary:
    SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A group policy was given scripts or scheduled tasks
name: policy-runs-code
points: 2
tags: [attack.t1484.001]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5136
    AttributeLDAPDisplayName: [gPCMachineExtensionNames, gPCUserExtensionNames]
    AttributeValue|contains: [AADCED64-746C-4633-A97C-D61349046527, '42B5FAAE-6536-11D2-AE5A-0000F87571E3']
  condition: selection
---
title: A wildcard, proxy or coercion record was added to the directory's DNS
name: poisoning-record
points: 3
tags: [attack.t1557]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 5137
    ObjectClass: dnsNode
    ObjectDN|re: '(?i)^DC=(\*|wpad|[^,]*1UWhRCA[^,]*),'
  condition: selection
---
title: A trust with another domain was created
name: trust-changed
points: 3
tags: [attack.t1484.002]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4706, 4865]
  condition: selection
---
title: A user changed the password policy
name: password-policy-changed
points: 1
tags: [attack.t1484]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4739
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: A user changed the domain's Kerberos policy or a trust
name: domain-policy-changed
points: 2
tags: [attack.t1484]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4713, 4716, 4707]
  ordinary:
    - SubjectUserSid: S-1-5-18
    - SubjectUserName|re|expand: '%no_person%'
  condition: selection and not ordinary
---
title: A user granted a right that amounts to control of the machine
name: dangerous-right
points: 3
tags: [attack.t1134]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: 4704
    PrivilegeList|re: 'Se(Debug|Tcb|EnableDelegation|CreateToken|LoadDriver|TakeOwnership|Backup|Restore)Privilege'
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: A user granted a right or a way to log on
name: right-granted
points: 1
tags: [attack.t1098]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4704, 4717, 4718]
  ordinary:
    SubjectUserSid: S-1-5-18
  condition: selection and not ordinary
---
title: A certificate was requested in the name of another account
name: certificate-for-another
points: 3
tags: [attack.t1649]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4886, 4887]
    Attributes|re: '(?i)san\s*:.*upn\s*='
  condition: selection
---
title: The certificate authority was backed up, or its permissions or templates were changed
name: certificate-authority-changed
points: 2
tags: [attack.t1649]
logsource: {product: windows, service: security}
detection:
  selection:
    EventID: [4876, 4882, 4885, 4890, 4899, 4900]
  condition: selection
---
title: Netlogon refused or allowed an unprotected channel
name: netlogon-attack
points: 3
tags: [attack.t1210]
logsource: {product: windows, service: system}
detection:
  selection:
    EventID: [5827, 5828, 5829]
  condition: selection
---
title: A machine failed to prove itself to Netlogon
name: netlogon-failure
points: 1
tags: [attack.t1210]
logsource: {product: windows, service: system}
detection:
  selection:
    EventID: [5805, 5723, 5722]
  condition: selection
---
title: The controller met a ticket whose owner is not its requester
name: forged-pac
points: 3
tags: [attack.t1558]
logsource: {product: windows, service: system}
detection:
  selection:
    EventID: [37, 38]
    Provider_Name|contains: Key-Distribution-Center
  condition: selection
---
title: A copy of the directory's database was made or mounted
name: directory-database-copied
points: 3
tags: [attack.t1003.003]
logsource: {product: windows, service: application}
detection:
  selection:
    EventID: [216, 325, 326, 327]
    Provider_Name: ESENT
    Data|contains: 'ntds.dit'
  ordinary:
    Data|re: '(?i)^(ntds|lsass)'
  condition: selection and not ordinary
---
title: The DNS server was made to load a plug-in
name: dns-plug-in
points: 3
tags: [attack.t1574.001]
logsource: {product: windows, service: dns-server}
detection:
  selection:
    EventID: [150, 770, 771]
  condition: selection
---
title: The DNS server refused to hand over a whole zone
name: zone-transfer-refused
points: 2
tags: [attack.t1590.002]
logsource: {product: windows, service: dns-server}
detection:
  selection:
    EventID: 6004
  condition: selection
