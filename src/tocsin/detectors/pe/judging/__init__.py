"""What is shown beside a verdict: facts about the program, and whether its signature holds."""
