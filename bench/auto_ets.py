"""statsforecast's AutoETS on a rolling origin. It pins an older pandas, so it runs in its own environment.

Reads {"aqi": [...], "train_count": int, "days": int} on stdin, and prints forecasts on the plain and
the log scale.
"""

import json
import sys

import numpy as np
from statsforecast.models import AutoETS

request = json.load(sys.stdin)
aqi, train_count = np.array(request["aqi"]), request["train_count"]
forecasts = {}
for scale, values, inverse in (("plain", aqi, np.asarray), ("log", np.log(aqi), np.exp)):
    model = AutoETS(season_length=7).fit(values[:train_count])
    forecasts[scale] = [
        inverse(model.forward(values[:end], h=request["days"])["mean"]).tolist()
        for end in range(train_count, len(aqi))
    ]
json.dump(forecasts, sys.stdout)
