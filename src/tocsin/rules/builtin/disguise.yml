# A program's name and folder.
title: has a Windows program's name but lies elsewhere
name: has-windows-program-name-but
points: 4
tags: [attack.t1036.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: '%system_names%'
    Place|expand: '%outside_windows%'
  condition: selection
---
title: is a copy of a Windows tool outside Windows
name: copy-windows-tool-outside-windows
points: 3
tags: [attack.t1036.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|expand: ['%tool_names%', '%self_elevating%']
    Place|expand: '%loose%'
  condition: selection
---
title: hides behind a document's extension
name: hides-behind-document-extension
points: 4
tags: [attack.t1036.007]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|re: '^(.*\.(pdf|docx?|xlsx?|jpe?g|png|txt|rtf|zip)\s*(\.scr)?|.*\x{202e}.*)$'
  condition: selection
---
title: runs from a Remote Desktop client's drive
name: runs-remote-desktop-client-drive
points: 3
tags: [attack.t1021.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    PlainCommand|re: '^\"?\\\\tsclient\\'
  condition: selection
---
title: runs from a folder where no software belongs
name: runs-folder-where-no-software
points: 2
tags: [attack.t1036]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place: hideout
  condition: selection
---
title: runs from a folder that anyone can write to
name: runs-folder-anyone-can-write
points: 1
tags: [attack.t1204.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Place: [temp, downloads, profile, root, share]
  condition: selection
---
title: has a name one slip away from a Windows program's
name: has-name-one-slip-away
points: 3
tags: [attack.t1036.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|re: '^(scvhost|svhost|svch0st|svchosts|svchost(32|64)|lsasss?\d+|lsas|lssas|isass|csrs|cssrs|exp1orer|expiorer|explorar|winlogin|rundl132|rundll64)$'
  condition: selection
---
title: runs from an alternate data stream
name: runs-alternate-data-stream
points: 2
tags: [attack.t1564.004]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|re: '^(.+:.+)$'
  condition: selection
---
title: is a Windows or administrator's tool under another name
name: renamed-tool
points: 3
tags: [attack.t1036.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    OriginalFileName: [
      'cmd.exe', 'powershell.exe', 'wscript.exe', 'cscript.exe', 'mshta.exe', 'rundll32.exe', 'regsvr32.exe',
      'certutil.exe', 'bitsadmin.exe', 'wmic.exe', 'msbuild.exe', 'installutil.exe', procdump, 'psexec.c',
      'psexesvc.exe', plink, 'adfind.exe', 'rclone.exe',
      ]
  ordinary:
    Program|expand: ['%runners%', 'procdump*', 'psexec*', psexesvc, plink, adfind, rclone]
  condition: selection and not ordinary
---
title: is a well-known attack tool
name: attack-tool
points: 4
tags: [attack.t1588.002]
logsource: {product: windows, category: process_creation}
detection:
  either:
    - Program|re|expand: '^%attack_tools%'
    - OriginalFileName|re|expand: '(?i)^%attack_tools%'
  condition: either
