from pybridge.options import Options
class BacktestOptions(Options):
    pass
