"""The steps of a MATLAB GA-BP script, each with its fastmeta equivalent. The data is a simulated city."""

import numpy as np

import fastmeta
from fastmeta import air

# data = xlsread('city.xlsx');  P = data(1:end-1, :)';  T = data(2:end, 1)';
# Here a row is a day and a column an input, so nothing is transposed. For a file: air.read("city.xlsx").
task = air.tasks.next_day(air.simulated_city(days=500), inputs=["aqi", *air.POLLUTANTS, "wind_speed"])

# P_train = P(:, 1:350);  P_test = P(:, 351:end);  and the same for T
X_train, X_test, y_train, y_test = task.X[:350], task.X[350:], task.y[:350], task.y[350:]

# [p, ps] = mapminmax(P_train);  [t, ts] = mapminmax(T_train);
# net = newff(p, t, 9, {'tansig', 'purelin'}, 'trainlm');
# net.trainParam.epochs = 200;  net.trainParam.goal = 1e-5;  net.trainParam.max_fail = 6;
settings = {"hidden": 9, "activation": "tansig", "trainer": "lm", "scaling": "range"}
settings |= {"epochs": 200, "goal": 1e-5, "max_fail": 6, "validation_fraction": 0.15, "random_state": 0}
net = fastmeta.BP(**settings)

# [net, tr] = train(net, p, t);
net.fit(X_train, y_train, monitor=(X_test, y_test))
print(f"Stopped by {net.stop_reason_} after {net.n_epochs_} epochs")

# Y = mapminmax('reverse', sim(net, mapminmax('apply', P_test, ps)), ts);
predicted = net.predict(X_test)

# [m, b, r] = postreg(Y, T_test);
slope, intercept, r = fastmeta.postreg(y_test, predicted)
print(f"predicted = {slope:.2f} actual + {intercept:.1f}, R = {r:.3f}")

# net.IW{1,1}, net.b{1}, net.LW{2,1}, net.b{2}
hidden, inputs = settings["hidden"], X_train.shape[1]
w1, b1, w2, b2 = np.split(net.weights_[0], np.cumsum([hidden * inputs, hidden, hidden]))
p = fastmeta.MapMinMax().fit(X_train).transform(X_test)
t = np.tanh(p @ w1.reshape(hidden, inputs).T + b1) @ w2 + b2
recomputed = fastmeta.MapMinMax().fit(y_train.to_frame()).inverse_transform(t[:, None])[:, 0]
print(f"NumPy reproduces the predictions from the weights: {np.allclose(recomputed, predicted)}")

# sizepop = 10;  maxgen = 50;  pcross = 0.4;  pmutation = 0.2;  and the loop of Select, Cross and Mutation
search = {"population": 10, "generations": 50, "crossover": 0.4, "mutation": 0.2, "bound": 3.0}
genetic = fastmeta.GABP(**settings, **search, inner_epochs=20, fitness="absolute", n_restarts=1)
genetic.fit(X_train, y_train)

for name, values in {"BP": predicted, "GA-BP": genetic.predict(X_test), "Persistence": X_test["aqi"]}.items():
    print(f"{name:12} test MAE {fastmeta.scores(y_test, values)['mae']:.1f}")

# plotperform(tr);  plot(trace);
plots = fastmeta.report.plots
plots.training(net.training_curve_).figure.savefig("training.png", dpi=200)
plots.convergence({"GA-BP": genetic.search_result_.history}).figure.savefig("fitness.png", dpi=200)
