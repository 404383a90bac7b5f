"""Dataset -> design -> selection -> estimates -> inference."""
