"""The analyses: a request in, a result out that can be printed, plotted and saved."""
