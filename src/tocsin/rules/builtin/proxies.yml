# Windows' own tools, used to fetch or run other code.
title: runs a script through rundll32
name: runs-script-through-rundll32
points: 3
tags: [attack.t1218.011]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: rundll32
    PlainCommand|re: '(java|vb)script:|runhtmlapplication'
  condition: selection
---
title: uses a system library to launch something else
name: uses-system-library-launch-something
points: 3
tags: [attack.t1218.011]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: rundll32
    PlainCommand|re: 'openurl|fileprotocolhandler|routethecall|launchinfsection|registerocx|launchapplication|shellexec_rundll|-(sta|localserver) '
  condition: selection
---
# Software that is installed for one user registers its libraries in its own folder.
title: loads a library from a loose folder or share
name: loads-library-loose-folder-share
points: 2
tags: [attack.t1218.011]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [rundll32, regsvr32, control, odbcconf, register-cimprovider]
    PlainCommand|re|expand: '%loose_path%|%share%'
  ordinary:
    Program: regsvr32
    ParentPlace: [appdata, programs]
    PlainCommand|re: '\\appdata\\local\\([^t\\]|t[^e]|te[^m])[^\\]*(\\[^\\]+){2,}\.dll'
  condition: selection and not ordinary
---
title: hides a command inside another program's options
name: hides-command-inside-another-program
points: 3
tags: [attack.t1202]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [conhost, ssh, sftp, scp]
    PlainCommand|re: '--headless\s+(cmd|powershell)|(proxy|local)command\W+(cmd|powershell)'
  condition: selection
---
title: downloads code from a bare address
name: downloads-code-bare-address
points: 2
tags: [attack.t1105]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [curl, wget]
    PlainCommand|re: '//\{ip\}'
  also:
    PlainCommand|re|expand: '%script_file%|//.{0,200}\.(exe|dll)\b'
  condition: selection and also
---
title: loads a library by ordinal or under a false extension
name: loads-library-ordinal-under-false
points: 2
tags: [attack.t1218.011]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: rundll32
    PlainCommand|re: ',\s*#\d|\.[a-z]{3}\"?\s*,'
  ordinary:
    PlainCommand|re: '\.(dll|cpl|ocx|exe|drv)\"?\s*,\s*([^#\s]|$)'
  condition: selection and not ordinary
---
title: was started without arguments, as a host for injected code
name: started-without-arguments-host-injected
points: 3
tags: [attack.t1055]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [rundll32, regsvr32, werfault, wermgr, gpupdate, dllhost, svchost]
    PlainCommand|re: '^\"?[^\s\"]+\"?\s*$'
  ordinary:
    ParentProgram: msmpeng
  condition: selection and not ordinary
---
title: runs a scriptlet
name: runs-scriptlet
points: 4
tags: [attack.t1218.010]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: regsvr32
    PlainCommand|re|expand: 'scrobj|[/-]i:\s*\"?%url%|\.sct\b'
  condition: selection
---
title: runs a library's install code without registering it
name: runs-library-install-code-without
points: 1
tags: [attack.t1218.010]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: regsvr32
    PlainCommand|re: '\s[/-]n\b'
  condition: selection
---
title: runs a remote or inline HTML application
name: runs-remote-inline-html-application
points: 4
tags: [attack.t1218.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: mshta
    PlainCommand|re|expand: '%url%|%share%|(java|vb)script:|about:'
  condition: selection
---
title: runs an HTML application
name: runs-html-application
points: 2
tags: [attack.t1218.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: mshta
  condition: selection
---
title: runs a script from a loose folder or share
name: runs-script-loose-folder-share
points: 2
tags: [attack.t1059.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [wscript, cscript]
    PlainCommand|re|expand: '%loose_path%|%share%'
  condition: selection
---
title: runs a script under a false extension
name: runs-script-under-false-extension
points: 2
tags: [attack.t1059.005]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [wscript, cscript]
    PlainCommand|re: '//?e:\s*(vb|j)|script:'
  condition: selection
---
title: runs a style sheet's script
name: runs-style-sheet-script
points: 3
tags: [attack.t1220]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: wmic
    PlainCommand|re|expand: 'format\s*:\s*\"?(%url%|\S+\.xsl)'
  condition: selection
---
title: runs a style sheet's script
name: runs-style-sheet-script-2
points: 3
tags: [attack.t1220]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: msxsl
  condition: selection
---
title: installs a package from the web
name: installs-package-web
points: 3
tags: [attack.t1218.007]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: msiexec
    PlainCommand|re|expand: '%url%'
  condition: selection
---
title: loads a library through Windows Installer
name: loads-library-through-windows-installer
points: 2
tags: [attack.t1218.007]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: msiexec
    PlainCommand|re: '\s[/-][yz]\s'
  condition: selection
---
title: installs a connection profile
name: installs-connection-profile
points: 3
tags: [attack.t1218.003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [cmstp, infdefaultinstall]
    PlainCommand|re: '\.inf|\s[/-](s|au)\b'
  condition: selection
---
title: opens help from a loose folder or the web
name: opens-help-loose-folder-web
points: 2
tags: [attack.t1218.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: hh
    PlainCommand|re|expand: '%loose_path%|%url%'
  condition: selection
---
title: runs an assembly's uninstall code
name: runs-assembly-uninstall-code
points: 3
tags: [attack.t1218.004]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [installutil, regasm, regsvcs]
    PlainCommand|re: '\s[/-]u\b|logtoconsole=false'
  condition: selection
---
title: builds a project that is no project file
name: builds-project-no-project-file
points: 2
tags: [attack.t1127.001]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [msbuild, 'microsoft.workflow.compiler']
    PlainCommand|re: '\.(xml|txt|tmp)\"?\s*$'
  condition: selection
---
title: makes a Windows tool load other code
name: makes-windows-tool-load-other
points: 3
tags: [attack.t1218]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [mavinject, wuauclt, odbcconf, msdt, dnscmd]
    PlainCommand|re: 'injectrunning|updatedeploymentprovider\s+\S*\\|regsvr |ms-msdt:|pcwdiagnostic|serverlevelplugindll'
  condition: selection
---
title: launches a program through a Windows tool
name: launches-program-through-windows-tool
points: 2
tags: [attack.t1202]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [pcalua, forfiles, scriptrunner, ftp, diskshadow]
    PlainCommand|re: '\s[/-](a|c|s:|appvscript)'
  condition: selection
---
title: downloads with a Windows tool
name: downloads-windows-tool
points: 3
tags: [attack.t1105]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [certutil, certreq, desktopimgdownldr, esentutl, expand, replace, mpcmdrun, ieexec]
    PlainCommand|re|expand: '%url%|urlcache|verifyctl'
  condition: selection
---
title: transfers a file or runs a command as a background job
name: transfers-file-runs-command-background
points: 3
tags: [attack.t1197]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: bitsadmin
    PlainCommand|re: '/(transfer|addfile|setnotifycmdline)'
  condition: selection
---
title: downloads to a file
name: downloads-file
points: 1
tags: [attack.t1105]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [curl, wget]
    PlainCommand|re|expand: '%url%'
  also:
    PlainCommand|re: '\s(-o|--output)\b'
  condition: selection and also
---
title: decodes a file with certutil
name: decodes-file-certutil
points: 3
tags: [attack.t1140]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: certutil
    PlainCommand|re: '[/-](decode|encode)'
  condition: selection
---
title: unpacks a cabinet into a protected folder
name: unpacks-cabinet-into-protected-folder
points: 3
tags: [attack.t1548.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: wusa
    PlainCommand|re: '/extract'
  condition: selection
---
title: launches a program through Explorer
name: launches-program-through-explorer
points: 2
tags: [attack.t1202]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: explorer
    PlainCommand|re: '/root,.{0,200}\.(exe|bat|cmd|scr)\b'
  condition: selection
---
title: installs from an answer file in a loose folder
name: installs-answer-file-loose-folder
points: 2
tags: [attack.t1548.002]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: pkgmgr
    PlainCommand|re|expand: '/n:.{0,200}%loose_path%'
  condition: selection
---
title: runs a command through a script that Windows ships
name: runs-command-through-script-windows
points: 3
tags: [attack.t1216]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [wscript, cscript]
    PlainCommand|re: 'pubprn\.vbs.{0,80}script:|syncappvpublishingserver\.vbs.{0,200};|winrm\.vbs.{0,80}\bcreate\b'
  condition: selection
---
title: runs a command through a Windows tool's options
name: runs-command-through-windows-tool
points: 3
tags: [attack.t1218]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [syncappvpublishingserver, verclsid, xwizard, rasautou, certoc, atbroker, tttracer, ttdinject]
    PlainCommand|re|expand: ';|runwizard|\s-d\s.{0,200}\s-p\s|-loaddll|-dumpfull|/launch\b|%loose_path%'
  condition: selection
---
title: fetches a page with a browser that shows no window
name: fetches-page-browser-shows-no
points: 2
tags: [attack.t1105]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: [chrome, msedge]
    ParentProgram|expand: ['%shells%', '%script_hosts%']
    PlainCommand|re: '--headless.{0,200}--dump-dom'
  condition: selection
---
title: decodes and runs code given on its command line
name: decodes-runs-code-given-command
points: 3
tags: [attack.t1059.006]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program|re: '^(pythonw?[\d.]*|node|perl|php)$'
    PlainCommand|re: '\b(exec|eval)\(.{0,80}(b64decode|base64)'
  condition: selection
---
title: copies a file that Windows has locked
name: copies-file-windows-has-locked
points: 3
tags: [attack.t1003]
logsource: {product: windows, category: process_creation}
detection:
  selection:
    Program: esentutl
    PlainCommand|re: '\s/vss\b'
  condition: selection
