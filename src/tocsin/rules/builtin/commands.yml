# These mean the same in any program's command line, in a script block and in a service's command.

# Management tools also encode and hide PowerShell, but they spell their switches out.
title: runs an encoded PowerShell command
name: runs-encoded-powershell-command
points: 2
tags: [attack.t1027.010]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '%powershell_switch%e(c|n[a-z]{0,8})?(\s|$)'
  condition: selection
---
title: passes PowerShell an encoded script
name: passes-powershell-encoded-script
points: 1
tags: [attack.t1027.010]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '%powershell_switch%encodedcommand'
  condition: selection
---
title: hides PowerShell's window
name: hides-powershell-window
points: 2
tags: [attack.t1564.003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '%powershell_switch%w[a-z]{0,6}\s+(h[a-z]*|1)\b'
  condition: selection
---
title: runs PowerShell without a window
name: runs-powershell-without-window
points: 1
tags: [attack.t1564.003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '%powershell_switch%windowstyle\s+(h[a-z]*|1)\b'
  condition: selection
---
title: starts PowerShell with tersely cut switches
name: starts-powershell-tersely-cut-switches
points: 1
tags: [attack.t1059.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '%powershell_switch%(nop|noni|ep|exec)\s'
  condition: selection
---
title: runs text as code
name: runs-text-code
points: 2
tags: [attack.t1059.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\biex\b|invoke-expression|reflection\.assembly\]::load\('
  condition: selection
---
title: downloads from a script
name: downloads-script
points: 2
tags: [attack.t1105]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'download(string|file|data)\b|invoke-webrequest|\biwr\s|start-bitstransfer|xmlhttp'
  condition: selection
---
title: decodes embedded data
name: decodes-embedded-data
points: 1
tags: [attack.t1140]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'frombase64string|gzipstream|deflatestream|-bxor\b'
  condition: selection
---
title: has an obfuscated command line
name: has-obfuscated-command-line
points: 2
tags: [attack.t1027.010]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '(\w[\^`]\w.{0,20}){3}|(\[char\].{1,12}){3}|(:~-?\d+,\d+%.{0,20}){3}|(\{\d\}){4}'
  condition: selection
---
title: calls memory functions from a script
name: calls-memory-functions-script
points: 3
tags: [attack.t1055]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'virtualalloc|writeprocessmemory|createremotethread|amsi(utils|initfailed|scanbuffer)'
  condition: selection
---
title: opens a socket from a script
name: opens-socket-script
points: 3
tags: [attack.t1059]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'sockets\.tcpclient|\s-e\s+(cmd|powershell)'
  condition: selection
---
title: sends its output to an administrative share
name: sends-output-administrative-share
points: 3
tags: [attack.t1047]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '>\s*\\\\\S{1,80}\\\w+\$'
  condition: selection
---
title: writes to a named pipe, as token theft does
name: writes-named-pipe-token-theft
points: 3
tags: [attack.t1134.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\becho\s.{0,200}>\s*\\\\\.\\pipe\\'
  condition: selection
---
title: uses a program hidden in an alternate data stream
name: uses-program-hidden-alternate-data
points: 2
tags: [attack.t1564.004]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '\.\w{2,4}:\w{1,40}(%script_file%|\.exe|\.dll)'
  condition: selection
---
title: waits and then deletes a file
name: waits-then-deletes-file
points: 2
tags: [attack.t1070.004]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(ping|timeout|choice)\b.{0,80}&\s*(del|erase)\b'
  condition: selection
---
title: dumps the memory of a process that holds credentials
name: dumps-memory-process-holds-credentials
points: 4
tags: [attack.t1003.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'comsvcs.{0,20}(minidump|#\+?24)|\s-m[am]\s.{0,80}lsass|lsass\S{0,20}\.dmp'
  condition: selection
---
title: uses credential-dumping commands
name: uses-credential-dumping-commands
points: 4
tags: [attack.t1003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(sekurlsa|lsadump|kerberos|privilege|token)::\w|\s(asktgt|kerberoast|dcsync)\b'
  condition: selection
---
title: copies a registry hive that holds password hashes
name: copies-registry-hive-holds-password
points: 4
tags: [attack.t1003.002]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(save|export)\s+\"?hk[a-z_]+\\(sam|security|system)($|[^\w\\]|\\[^c])|config\\(sam|security|system)\b'
  condition: selection
---
title: copies the domain's password database
name: copies-domain-password-database
points: 4
tags: [attack.t1003.003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'ntds\.dit|\bac[a-z]*\s+i[a-z]*\s+ntds'
  condition: selection
---
title: makes or reads a shadow copy
name: makes-reads-shadow-copy
points: 2
tags: [attack.t1003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'create\s+shadow|shadowcopy\s+call\s+create|harddiskvolumeshadowcopy'
  condition: selection
---
title: looks for stored passwords
name: looks-stored-passwords
points: 2
tags: [attack.t1555]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '(cmdkey|vaultcmd)%exe%\s+/list|key=clear|\bcpassword|(findstr|reg%exe%\s+query)\b.{0,80}passw|/text:\S{0,60}password|\\login data\b'
  condition: selection
---
title: deletes backups or turns recovery off
name: deletes-backups-turns-recovery-off
points: 4
tags: [attack.t1490]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'delete\s+(shadows|catalog|systemstatebackup)|shadowcopy\b.{0,40}delete|resize\s+shadowstorage|recoveryenabled\s+no|ignoreallfailures'
  condition: selection
---
title: clears a log
name: clears-log
points: 4
tags: [attack.t1070.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: 'wevtutil%exe%\s+(cl|clear-log)\b|(clear|remove)-eventlog|usn\s+deletejournal'
  condition: selection
---
title: turns logging off
name: turns-logging-off
points: 3
tags: [attack.t1562.002]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: 'auditpol%exe%\s.{0,200}(/clear|/remove|disable)|wevtutil%exe%\s+sl\b.{0,200}/e:false|fltmc%exe%\s+unload|\\minint\b|services\\eventlog\b.{0,80}\bstart\b'
  condition: selection
---
title: weakens a security product
name: weakens-security-product
points: 3
tags: [attack.t1562.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '-mppreference\b.{0,200}-(disable|exclusion)|mppreference\s+call|amsienable|disable-feature.{0,40}defender|disableantispyware|removedefinitions|\b(stop|delete|config)\s+\"?(windefend|sense|sysmon|eventlog|mpssvc)'
  condition: selection
---
title: replaces an accessibility program
name: replaces-accessibility-program
points: 3
tags: [attack.t1546.008]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(copy|mklink|move)\b.{0,120}\b(sethc|utilman|osk|magnify)\.exe'
  condition: selection
---
title: turns System Restore off or changes safe mode
name: turns-system-restore-off-changes
points: 2
tags: [attack.t1490]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'systemrestore\b.{0,80}disable|/delete\b.{0,80}systemrestore|\bsafeboot\b'
  condition: selection
---
title: turns the firewall off
name: turns-firewall-off
points: 2
tags: [attack.t1562.004]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'firewall\s+set\s.{0,40}(state\s+off|opmode.{0,10}disable)'
  condition: selection
---
title: sets an autostart entry by command
name: sets-autostart-entry-command
points: 2
tags: [attack.t1547.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(add|set-itemproperty|new-itemproperty)\b.{0,200}(currentversion\\run|\\winlogon\b|image file execution|userinitmprlogonscript)'
  condition: selection
---
title: subscribes to WMI events
name: subscribes-wmi-events
points: 3
tags: [attack.t1546.003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '(commandline|activescript)eventconsumer'
  condition: selection
---
title: weakens Windows' defences in the registry
name: weakens-windows-defences-registry
points: 3
tags: [attack.t1562.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(add|set-itemproperty|new-itemproperty)\b.{0,200}(uselogoncredential|vulnerabledriverblocklistenable|\\wmi\\autologger\\|\\deviceguard\b.{0,160}(/d|-value)\s+0\b|\b(enablelua|runasppl)\b.{0,60}(/d|-value)\s+0\b)'
  condition: selection
---
title: redirects a handler that self-elevating programs use
name: redirects-handler-self-elevating-programs
points: 4
tags: [attack.t1548.002]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(add|set-itemproperty|new-item(property)?)\b.{0,80}classes\\(ms-settings|mscfile)\\shell\\open'
  condition: selection
---
title: runs a script from a folder where no software belongs
name: runs-script-folder-where-no
points: 2
tags: [attack.t1059]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '\\(users\\public|perflogs|\$recycle\.bin|windows\\tasks|music|pictures|videos)\\[^\s\\]{1,80}%script_file%'
  condition: selection
---
title: records keys or the screen from a script
name: records-keys-screen-script
points: 2
tags: [attack.t1056.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'getasynckeystate|setwindowshookex|copyfromscreen'
  condition: selection
---
title: dumps a process's memory from a script
name: dumps-process-memory-script
points: 3
tags: [attack.t1003.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: minidumpwritedump
  condition: selection
---
title: uses a function of a well-known attack toolkit
name: offensive-script
points: 4
tags: [attack.t1059.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(invoke-(mimi(katz|kittenz)|kerberoast|shellcode|reflectivepeinjection|dllinjection|tokenmanipulation|bloodhound|userhunter|sharefinder|allchecks|privescaudit|smbexec|wmiexec|psexec|thehash|inveigh|ninjacopy|dcsync|obfuscation|powershelltcp|rubeus|psinject|portscan|credentialinjection|domainpasswordspray|bypassuac|empire|phant0m)|get-(gpppassword|keystrokes|passhashes|lsasecret|vaultcredential|timedscreenshot|domainspnticket)|out-minidump|add-(domain)?objectacl|powercat|powersploit|powerup\.ps1|psattack)\b'
  condition: selection
---
title: surveys the domain with an attack toolkit's functions
name: directory-survey-script
points: 3
tags: [attack.t1087.002]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(get-net(user|group|computer|domain|forest|session|loggedon|localgroup|share|gpo)|get-domain(user|group|computer|trust|controller|gpo|objectacl)|find-(localadminaccess|domainshare|domainuserlocation))\b'
  condition: selection
---
title: looks for accounts whose tickets can be cracked, or takes their tickets
name: seeks-crackable-accounts
points: 3
tags: [attack.t1558.003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: 'kerberosrequestorsecuritytoken|serviceprincipalname\s*=\s*\*|(-filter|where-object).{0,80}(doesnotrequirepreauth|trustedfordelegation)|setspn%exe%\s.{0,80}\*/\*'
  condition: selection
---
title: lists the domain's accounts, groups or trusts
name: lists-the-directory
points: 1
tags: [attack.t1087.002]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\bget-ad(user|computer|group|groupmember|trust|forest)\s|adsisearcher|getalltrustrelationships|activedirectory\.(forest|domain)\]::get'
  condition: selection
---
title: weakens an account or lets it act as others
name: weakens-an-account
points: 3
tags: [attack.t1098]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\bset-ad(accountcontrol|user|computer)\s.{0,200}-(doesnotrequirepreauth|trustedfordelegation|trustedtoauthfordelegation|principalsallowedtodelegate|allowreversible|usedeskeyonly)'
  condition: selection
---
title: adds an account or makes one an administrator
name: makes-an-administrator
points: 3
tags: [attack.t1098.007]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '\badd-(local|ad)groupmember\s.{0,120}(administrators|(domain|enterprise|schema) admins)|\bnet1?%exe%\s+(local)?group\s.{0,80}admin.{0,80}\s/add'
  condition: selection
---
title: makes a service of a command
name: service-by-script
points: 2
tags: [attack.t1543.003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '\b(new|set)-service\s.{0,200}(%command%|%loose_path%|securitydescriptorsddl)|\bset-itemproperty\s.{0,200}\\services\\.{0,200}(imagepath|failurecommand|servicedll)|\bsc%exe%\s.{0,80}(failure\s.{0,200}command|sdset\s)'
  condition: selection
---
title: reads the directory's password hashes
name: replicates-by-script
points: 4
tags: [attack.t1003.006]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\bget-(adreplaccount|addbaccount|adreplbackupkey|lsabackupkey)\s'
  condition: selection
---
title: creates an account
name: creates-an-account-by-script
points: 1
tags: [attack.t1136]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\bnew-(local|ad)user\s'
  condition: selection
---
title: makes a printer port of a program file
name: prints-to-a-library
points: 3
tags: [attack.t1547.010]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '\badd-printerport\s.{0,200}%program_file%'
  condition: selection
---
title: turns the firewall off
name: firewall-off-by-script
points: 2
tags: [attack.t1562.004]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'set-netfirewallprofile\s.{0,120}-enabled\s+\$?(false|0)'
  condition: selection
---
title: asks for a password and reads it in the clear
name: prompts-for-a-password
points: 3
tags: [attack.t1056.002]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '(?s)promptforcredential.*getnetworkcredential\(\)\.password|windows\.security\.credentials\.passwordvault'
  condition: selection
---
title: turns off or deletes the shell's history
name: hides-its-history
points: 2
tags: [attack.t1070.003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'historysavestyle\s+savenothing|(remove-item|\bdel|\brm)\s.{0,60}historysavepath'
  condition: selection
---
title: turns PowerShell's logging off from within
name: blinds-powershell
points: 3
tags: [attack.t1562.002]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'cachedgrouppolicysettings|psetwlogprovider'
  condition: selection
---
title: asks for PowerShell 2, which logs nothing
name: old-powershell
points: 2
tags: [attack.t1562.010]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re|expand: '%powershell_switch%v[a-z]{0,6}\s+2(\.0)?\s'
  condition: selection
---
title: builds its commands from scraps of text
name: pieced-together
points: 3
tags: [attack.t1027.010]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '[&.]\s*\(\s*[''"][\w-]{1,8}[''"]\s*\+\s*[''"]|[&.]\s*\(\s*"(\{\d+\}){2,}"\s*-f|([''"][^''"\s]{1,5}[''"]\)?\s*\+\s*\(?){8}|\$(shellid|pshome|env:comspec|env:public)\[\d+(,\d+)*\]|\$verbosepreference.{0,20}\[1,3\]|\*mdr\*'
  condition: selection
---
title: turns a long list of numbers into code
name: codes-for-characters
points: 3
tags: [attack.t1027.010]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '([\da-f#]{1,8}\s?[^\w\s\\.]\s?){40}|([\da-f#]{1,8}[g-z ]){40}'
    PlainCommand|contains: join
  also:
    PlainCommand|re: '\[char(\[\])?\]|-as\s*\[\s*char'
  condition: selection and also
---
title: is written almost wholly in symbols
name: only-symbols
points: 3
tags: [attack.t1027.010]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '(\$\{[^\w{}]{1,12}\}[^\w$]{0,8}){10}'
  condition: selection
---
title: unpacks a script that it carries and runs it
name: decrypts-itself
points: 3
tags: [attack.t1027.010]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '(?s)(gzipstream|deflatestream).{0,200}frombase64string|frombase64string.{0,40}[''"]h4si|securestringto(bstr|globalalloc).{0,200}[''"][\w#+/]{200}'
  also:
    PlainCommand|re: '\biex\b|invoke-expression|scriptblock\]::create|readtoend|convertto-securestring'
  condition: selection and also
---
title: runs what it downloads
name: runs-what-it-downloads
points: 1
tags: [attack.t1059.001]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: '\b(iex|invoke-expression)\b.{0,120}(downloadstring|invoke-(webrequest|restmethod)|\b(iwr|irm)\s)|(downloadstring|\birm\s|\biwr\s).{0,300}\|\s*(iex|invoke-expression)\b'
  condition: selection
---
title: starts a program on another machine through COM
name: remote-com
points: 3
tags: [attack.t1021.003]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'mmc20\.application|executeshellcommand|gettypefrom(clsid|progid)\([^)]{1,80},[^)]{1,80}\).{0,200}shellexecute'
  condition: selection
---
title: starts a process through WMI
name: creates-a-process-by-wmi
points: 2
tags: [attack.t1047]
logsource: {product: windows, category: command}
detection:
  selection:
    PlainCommand|re: 'invoke-(wmi|cim)method\s.{0,200}win32_process.{0,200}create|\[wmiclass\].{0,40}win32_process'
  condition: selection
---
title: ran inside a program that has no use for it
name: foreign-powershell-host
points: 2
tags: [attack.t1059.001]
logsource: {product: windows, category: ps_classic_start}
detection:
  selection:
    Data|re: '(?i)HostApplication=[^\r\n]{0,60}(\b(rundll32|regsvr32|notepad|spoolsv|lsass|explorer|msbuild|installutil)\.exe|\\(temp|public|downloads|desktop)\\[^\\\s]+\.exe\s*[\r\n])'
  ordinary:
    Data|re: '(?i)HostApplication=\S*(powershell|pwsh)'
  condition: selection and not ordinary
