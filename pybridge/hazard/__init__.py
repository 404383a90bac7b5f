"""Effects over a panel's waves: who is at risk, what was known of them, and how long they stay."""
