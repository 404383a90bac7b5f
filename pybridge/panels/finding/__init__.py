"""From files and whatever the user has named to a panel: the layout is found from the values, and tried."""
