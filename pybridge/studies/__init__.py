"""The public functions: a study in, a result out that can be printed, plotted and saved."""
