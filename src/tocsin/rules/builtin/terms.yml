# What the other files insert as %name%: lists of names, and regular expressions, in which \x25 is a percent sign.
vars:
  powershell: [powershell, pwsh, powershell_ise]
  shells: [cmd, '%powershell%']
  script_hosts: [wscript, cscript, mshta]
  proxies: [
    rundll32, regsvr32, certutil, bitsadmin, wmic, installutil, regasm, regsvcs, msbuild, cmstp, schtasks,
    forfiles,
    ]
  runners: ['%shells%', '%script_hosts%', '%proxies%']
  office: [
    winword, excel, powerpnt, outlook, onenote, msaccess, mspub, visio, eqnedt32, acrord32, acrobat,
    foxitreader, wordpad,
    ]
  loose: [downloads, hideout, profile, root, share, temp]
  url: '\b(https?|ftp):[/\\]{2}([^l]|l[^o]|lo[^c]|loc[^a]|loca[^l]|local[^h])'
  share: '(^|[\s\"''=:])\\{2,4}[\w{]'
  loose_path: '\\(te?mp|downloads|desktop|music|pictures|videos|public|programdata|appdata|tasks|perflogs|\$recycle\.bin)\\|\x25(te?mp|appdata|public)\x25'
  script_file: '\.(vb[se]|jse?|wsf|hta|ps1|bat|cmd|sct)\b'
  program_file: '\.(exe|dll|scr|com|cpl|sys)\b'
  command: '\b(%shells%|%script_hosts%|rundll32|regsvr32)\b|\x25comspec\x25'
  archivers: ['7z', '7zfm', '7zg', winrar, 'winzip*', peazip]
  servers: [w3wp, httpd, nginx, php-cgi, 'tomcat*', sqlservr, mysqld, postgres, umworkerprocess]
  self_elevating: [
    fodhelper, computerdefaults, eventvwr, sdclt, wsreset, slui, changepk, compmgmtlauncher, sysprep,
    cliconfg, migwiz, mcx2prov, pkgmgr, dccw, perfmon, consent, 'systemproperties*', osk, wusa, msconfig,
    credwiz, taskmgr, dcomcnfg, inetmgr, iscsicpl, netplwiz, odbcad32, rstrui, recdisc, winsat, easinvoker,
    ]
  system_names: [
    svchost, lsass, csrss, smss, services, winlogon, wininit, explorer, spoolsv, taskhost, taskhostw, dllhost,
    conhost,
    ]
  tool_names: ['%shells%', '%script_hosts%', rundll32, regsvr32, certutil]
  short_lived_tools: [whoami, net, net1, calc, notepad]
  launchers: [
    pcalua, scriptrunner, forfiles, ftp, hh, cmstp, syncappvpublishingserver, sdiagnhost, msdt, diskshadow,
    mavinject, pcwrun, ttdinject, tttracer, wlrmdr, presentationhost, runexehelper, workfolders,
    ]
  powershell_switch: '(powershell|pwsh)\b.{0,200}?\s[-/]'
  outside_windows: ['%loose%', appdata, programdata, elsewhere]
  code: '(%program_file%|%script_file%)$'
  servicing: [tiworker, trustedinstaller, poqexec, msiexec, drvinst, dism, dismhost, wuauclt, setuphost]
  run_key: '\\currentversion\\(policies\\explorer\\)?run(once(ex)?|services)?\\'
  runs_a_command: '%command%|%url%'
  exe: '(\.exe)?"?'
  no_person: '(?i)\$$|^(|-|system|anonymous logon|(local|network) service|(dwm|umfd)-\d+)$'
  address: '^(\d+\.){3}\d+$|^[\da-fA-F]*:[\da-fA-F:.]+$'
  inside: [
    '10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', '127.0.0.0/8', '169.254.0.0/16',
    '0.0.0.0/8', '::/127', 'fc00::/7', 'fe80::/10',
    ]
  writes: '(?i)^0x[0-9a-f]*[2367abef]$'
  reads_memory: '(?i)^0x[0-9a-f]*[13579bdf][0-9a-f]$|^0x0*(14)?[48c]0$'
  writes_memory: '(?i)^0x[0-9a-f]*[2367abef][89a-f]$'
  remote_execution_pipes: '-\d+-std(in|out|err)$|^\\?(psexesvc|paexec|remcom_|csexecsvc|ahexec)'
  attack_tools: '(mimikatz|rubeus|sharp(hound|up|view|dump|dpapi|chrome|rdp)|seatbelt|safetykatz|lazagne|certify|kekeo|(juicy|rogue|sweet|god|rotten|efs)potato|printspoofer|winpeas|nanodump|(outflank-)?dumpert|pwdump|gsecdump|secretsdump|crackmapexec|kerbrute|krbrelay)'
