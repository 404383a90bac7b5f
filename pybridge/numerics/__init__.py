"""Lassos, logits, design variance and flexible shapes. This layer sees arrays only: no names, labels or options."""
