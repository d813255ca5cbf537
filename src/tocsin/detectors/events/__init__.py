"""Windows audit and Sysmon logs, judged as process trees."""
