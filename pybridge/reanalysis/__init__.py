"""A user's own model under attrition: who left, weights made for the model, tipping points and bounds."""
