"""From predictions to action: a contact list, attrition weights, representativeness."""
