"""After a wave: weights, response rates, representativeness and bias."""
