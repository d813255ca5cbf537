# Connections and name look-ups.
title: is a Windows tool that talks to the network
name: windows-tool-talks-network
points: 2
tags: [attack.t1071]
logsource: {product: windows, category: network_connection}
detection:
  selection:
    Program|expand: ['%script_hosts%', regsvr32, certutil, installutil, regasm, cmstp, notepad, hh]
  ordinary:
    DestinationIp: ['127.*', '::1', '0:0:0:0:0:0:0:1']
  condition: selection and not ordinary
---
title: is a Windows tool that talks to the network
name: windows-tool-talks-network-2
points: 2
tags: [attack.t1071]
logsource: {product: windows, category: dns_query}
detection:
  selection:
    Program|expand: ['%script_hosts%', regsvr32, certutil, installutil, regasm, cmstp, notepad, hh]
  ordinary:
    QueryName: localhost
  condition: selection and not ordinary
---
title: talks to the network
name: talks-network
points: 1
tags: [attack.t1071]
logsource: {product: windows, category: network_connection}
detection:
  selection:
    Program|expand: ['%powershell%', rundll32, msbuild]
  ordinary:
    DestinationIp: ['127.*', '::1', '0:0:0:0:0:0:0:1']
  condition: selection and not ordinary
---
title: talks to the network
name: talks-network-2
points: 1
tags: [attack.t1071]
logsource: {product: windows, category: dns_query}
detection:
  selection:
    Program|expand: ['%powershell%', rundll32, msbuild]
  ordinary:
    QueryName: localhost
  condition: selection and not ordinary
---
title: talks to the network
name: talks-network-3
points: 1
tags: [attack.t1071]
logsource: {product: windows, category: network_connection}
detection:
  selection:
    Place|expand: '%loose%'
  ordinary:
    DestinationIp: ['127.*', '::1', '0:0:0:0:0:0:0:1']
  condition: selection and not ordinary
---
title: talks to the network
name: talks-network-4
points: 1
tags: [attack.t1071]
logsource: {product: windows, category: dns_query}
detection:
  selection:
    Place|expand: '%loose%'
  ordinary:
    QueryName: localhost
  condition: selection and not ordinary
---
title: carries Remote Desktop through the machine itself
name: tunnelled-remote-desktop
points: 3
tags: [attack.t1572]
logsource: {product: windows, category: network_connection}
detection:
  selection:
    DestinationIp: ['127.*', '::1', '0:0:0:0:0:0:0:1']
  either:
    - DestinationPort: 3389
    - SourcePort: 3389
  condition: selection and either
---
title: speaks Remote Desktop without being its client
name: own-remote-desktop
points: 2
tags: [attack.t1021.001]
logsource: {product: windows, category: network_connection}
detection:
  selection:
    DestinationPort: 3389
    Initiated: true
  either:
    - Place|expand: '%loose%'
    - Program|expand: '%runners%'
  condition: selection and either
---
title: speaks Kerberos itself, which Windows does for ordinary programs
name: own-kerberos
points: 3
tags: [attack.t1558]
logsource: {product: windows, category: network_connection}
detection:
  selection:
    DestinationPort: 88
    Initiated: true
  either:
    - Place|expand: '%loose%'
    - Program|expand: '%runners%'
  condition: selection and either
---
title: reaches another machine's shares, directory or management
name: tool-reaches-a-machine
points: 1
tags: [attack.t1021]
logsource: {product: windows, category: network_connection}
detection:
  selection:
    DestinationPort: [135, 139, 389, 445, 636, 5985, 5986, 9389]
    Initiated: true
  either:
    - Place|expand: '%loose%'
    - Program|expand: '%runners%'
  condition: selection and either
---
title: reaches the shares or management of many machines at once
name: tool-sweeps-machines
points: 3
tags: [attack.t1046]
correlation:
  type: value_count
  rules: [tool-reaches-a-machine]
  group-by: [Computer, Image]
  timespan: 2m
  condition: {gte: 5, field: DestinationIp}
---
title: opens a connection
name: script-connects
points: 0
logsource: {product: windows, category: network_connection}
detection:
  selection:
    Initiated: true
  either:
    - Program|expand: ['%powershell%', '%script_hosts%', rundll32, regsvr32]
    - Place|expand: '%loose%'
  ordinary:
    DestinationPort: [53, 80, 443]
  condition: selection and either and not ordinary
---
title: is a web server that connects to Remote Desktop or to shares
name: server-reaches-inward
points: 2
tags: [attack.t1090.001]
logsource: {product: windows, category: network_connection}
detection:
  selection:
    Program: [w3wp, httpd, 'tomcat*', php-cgi]
    Initiated: true
    DestinationPort: [445, 3389]
  condition: selection
---
title: is an interactive shell
name: interactive-shell
points: 0
logsource: {product: windows, category: process_creation}
detection:
  selection:
    PlainCommand|re: '^"?[^\s"]*cmd(\.exe)?"?\s*$'
  condition: selection
---
title: is an interactive shell under a script or loose program that has just connected out
name: reverse-shell
points: 3
tags: [attack.t1059]
correlation:
  type: temporal_ordered
  rules: [script-connects, interactive-shell]
  group-by: [Computer, process]
  timespan: 10s
  aliases:
    process: {script-connects: ProcessId, interactive-shell: ParentProcessId}
