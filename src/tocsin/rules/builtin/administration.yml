# Administrators' tools, used to explore, spread and stay.
title: trusts a new root certificate
name: trusts-new-root-certificate
points: 2
tags: [attack.t1553.004]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: certutil
    PlainCommand|re: 'addstore\b.{0,20}root'
  condition: selection
---
title: loads a browser extension from a loose folder
name: loads-browser-extension-loose-folder
points: 2
tags: [attack.t1176]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [chrome, msedge]
    PlainCommand|re: '--load-extension=.{0,80}\\(te?mp|public|downloads)\\'
  condition: selection
---
title: can dump another process's memory
name: can-dump-another-process-memory
points: 2
tags: [attack.t1003.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [rdrleakdiag, procdump, procdump64, createdump]
    PlainCommand|re: '\s[/-](p|ma|mm|fullmemdmp)\b'
  condition: selection
---
title: wipes free space
name: wipes-free-space
points: 2
tags: [attack.t1485]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: cipher
    PlainCommand|re: '\s/w\b'
  condition: selection
---
title: looks for security products or for lsass
name: looks-security-products-lsass
points: 2
tags: [attack.t1518.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [wmic, findstr, tasklist]
    PlainCommand|re: 'securitycenter|\blsass\b'
  condition: selection
---
title: starts a process through WMI
name: starts-process-through-wmi
points: 3
tags: [attack.t1047]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: wmic
    PlainCommand|re: 'process\b.{0,80}\bcall\s+create'
  condition: selection
---
title: acts on another machine
name: acts-another-machine
points: 2
tags: [attack.t1021]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [wmic, sc, at, schtasks, winrs, psexec, psexec64]
    PlainCommand|re: '/node:|\s\\\\[\w{]|\s[/-](s\s+|r:)[\w{]'
  condition: selection
---
title: creates or changes a service
name: creates-changes-service
points: 2
tags: [attack.t1543.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: sc
    PlainCommand|re: '\b(create|config)\b.{0,300}binpath'
  condition: selection
---
title: makes a service of a command
name: makes-service-command
points: 2
tags: [attack.t1543.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: sc
    PlainCommand|re|expand: 'binpath.{0,200}(%command%|%loose_path%)'
  condition: selection
---
title: schedules a task
name: schedules-task
points: 1
tags: [attack.t1053.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [schtasks, at]
    PlainCommand|re: '[/-]create\b|^\S*at(\.exe)?\"?\s.{0,40}\d:\d\d'
  condition: selection
---
title: schedules a script or a loose program
name: schedules-script-loose-program
points: 2
tags: [attack.t1053.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: schtasks
    PlainCommand|re|expand: '[/-](tr|xml)\s.{0,200}(%command%|%loose_path%)'
  condition: selection
---
title: adds an account or makes one an administrator
name: adds-account-makes-one-administrator
points: 3
tags: [attack.t1136.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [net, net1]
    PlainCommand|re: '\b(user|(local)?group)\b.{0,200}\s/(add|active:y)'
  condition: selection
---
title: connects to an administrative share
name: connects-administrative-share
points: 2
tags: [attack.t1021.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [net, net1, cmd, xcopy, robocopy]
    PlainCommand|re: '\\(c|admin|ipc)\$'
  condition: selection
---
title: forwards a port
name: forwards-port
points: 3
tags: [attack.t1090]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [netsh, plink, ssh]
    PlainCommand|re: 'portproxy\s+add|\s-[rl]\s+\S*:(#|\d+)'
  condition: selection
---
title: registers a helper library with netsh
name: registers-helper-library-netsh
points: 3
tags: [attack.t1546.007]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: netsh
    PlainCommand|re: 'add\s+helper'
  condition: selection
---
title: opens the firewall
name: opens-firewall
points: 1
tags: [attack.t1562.004]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: netsh
    PlainCommand|re: 'firewall\s+(add|set)\b'
  condition: selection
---
title: captures traffic
name: captures-traffic
points: 2
tags: [attack.t1040]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [netsh, pktmon]
    PlainCommand|re|expand: 'trace\s+start|^\S*pktmon%exe%\s+start'
  condition: selection
---
title: takes over another session
name: takes-over-another-session
points: 3
tags: [attack.t1563.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: tscon
    PlainCommand|re: '/dest:'
  condition: selection
---
title: installs a compatibility shim
name: installs-compatibility-shim
points: 2
tags: [attack.t1546.011]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: sdbinst
    PlainCommand|re: '\.sdb\b'
  condition: selection
---
title: packs files under a password
name: packs-files-under-password
points: 2
tags: [attack.t1560.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [rar, '7z', '7za']
    PlainCommand|re: '\sa\s'
  also:
    PlainCommand|re: '\s-h?p\S'
  condition: selection and also
---
title: hides a file
name: hides-file
points: 1
tags: [attack.t1564.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: attrib
    PlainCommand|re: '\+h\b'
  condition: selection
---
title: takes over a file's permissions
name: takes-over-file-permissions
points: 1
tags: [attack.t1222.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [icacls, cacls, takeown]
    PlainCommand|re: 'everyone|/f\s'
  condition: selection
---
title: asks who it runs as
name: asks-who-runs
points: 1
tags: [attack.t1033]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [whoami, quser, qwinsta]
  condition: selection
---
title: asks for its privileges
name: asks-privileges
points: 1
tags: [attack.t1069]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: whoami
    PlainCommand|re: '/(all|priv|groups)'
  condition: selection
---
title: lists accounts, groups or shares
name: lists-accounts-groups-shares
points: 1
tags: [attack.t1087]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [net, net1]
    PlainCommand|re: '\s(user|(local)?group|view|share|session|accounts)\b'
  condition: selection
---
title: explores the domain
name: explores-domain
points: 2
tags: [attack.t1087.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [net, net1, nltest, dsquery, adfind, setspn]
    PlainCommand|re: '/dom|domain admins|/dclist|trusts|objectcategory|\s-[qt]\s'
  condition: selection
---
title: surveys the machine
name: surveys-machine
points: 1
tags: [attack.t1082]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [systeminfo, netstat, arp, nbtstat, klist]
  condition: selection
---
title: is a tunnelling client in a loose folder
name: tunnelling-client-loose-folder
points: 2
tags: [attack.t1572]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [plink, chisel, ngrok, frpc, socat, nc, nc64, ncat]
    Place|expand: '%loose%'
  condition: selection
---
title: is handed a password or its hash on the command line
name: handed-password-hash-command-line
points: 2
tags: [attack.t1078]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place|expand: '%outside_windows%'
    PlainCommand|re: '[\s/-](password|passwd)[=:]\S|\s(/ntlm:|/rc4:|-hashes\s)'
  condition: selection
---
title: stops or removes a security product
name: stops-removes-security-product
points: 3
tags: [attack.t1562.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [wmic, taskkill, net, net1, sc]
    PlainCommand|re: '\b(stop(service)?|uninstall|delete|terminate)\b|/im\s'
  also:
    PlainCommand|re: '\b(sophos|avg|avast|kaspersky|mcafee|symantec|eset|msmpeng|csfalcon|sentinel(one|agent)|antivirus)'
  condition: selection and also
---
title: stops the shadow copy service
name: stops-shadow-copy-service
points: 2
tags: [attack.t1490]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [wmic, net, net1, sc]
    PlainCommand|re: '\bvss\b'
  also:
    PlainCommand|re: 'stop|disabled|changestartmode'
  condition: selection and also
---
title: exports a private key
name: exports-private-key
points: 2
tags: [attack.t1552.004]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: certutil
    PlainCommand|re: exportpfx
  condition: selection
---
title: lists the machine's accounts or groups through WMI
name: lists-machine-accounts-groups-through
points: 1
tags: [attack.t1087]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: wmic
    PlainCommand|re: '\s(useraccount|group|ntdomain)\s'
  condition: selection
---
title: is a crash reporter told to dump a protected process
name: crash-reporter-told-dump-protected
points: 2
tags: [attack.t1562.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: werfaultsecure
    PlainCommand|re: '/encfile\b'
  ordinary:
    ParentProgram: [svchost, wermgr, '']
  condition: selection and not ordinary
