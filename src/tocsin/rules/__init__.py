"""One Sigma engine over plain records, with tocsin's own rules, SigmaHQ's and the user's.

`library.load` gives the rules in use, and `commands.CommandJudge` applies them to command lines and scripts.
"""
