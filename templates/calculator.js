"use strict";
const model = JSON.parse(document.getElementById("model").textContent);
const Z = 1.959963984540054;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const number = (value) => (value === "TRUE" ? 1 : value === "FALSE" ? 0 : Number(value));

const same = (a, b) => (typeof a === "string" && typeof b === "string" ? a === b : number(a) === number(b));

// Marsaglia's series.
function pnorm(z) {
  if (Math.abs(z) > 8) return z > 0 ? 1 : 0;
  let total = z;
  for (let term = z, k = 3; total + term !== total; k += 2) total += term *= (z * z) / k;
  return 0.5 + (total * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
}

const ofAnything = {
  "==": (a, b) => +same(a, b),
  "!=": (a, b) => +!same(a, b),
  "%in%": (a, b) => +[b].flat().some((item) => same(a, item)),
  c: (...items) => items.flat(),
  any: (...conditions) => +conditions.some(number),
};
const ofNumbers = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b, "^": Math.pow,
  "<": (a, b) => +(a < b), "<=": (a, b) => +(a <= b), ">": (a, b) => +(a > b), ">=": (a, b) => +(a >= b),
  "&": (a, b) => +Boolean(a && b), "|": (a, b) => +Boolean(a || b),
  ":": (a, b) => Array.from({ length: Math.abs(b - a) + 1 }, (_, k) => a + k * Math.sign(b - a)),
  "unary -": (a) => -a, "unary +": (a) => a, "unary !": (a) => +!a,
  product: (...factors) => factors.reduce((a, b) => a * b, 1),
  log: (x, base = Math.E) => Math.log(x) / Math.log(base),
  log2: Math.log2, log10: Math.log10, log1p: Math.log1p, exp: Math.exp, sqrt: Math.sqrt, abs: Math.abs,
  pmin: Math.min, pmax: Math.max, pnorm,
};

function evaluate(tree, values) {
  if (!Array.isArray(tree)) return tree;
  const [operation, ...operands] = tree;
  if (operation === "name") return values.get(operands[0]);
  if (operation === "text") return operands[0];
  if (operation === "ifelse") {
    const test = number(evaluate(operands[0], values));
    return Number.isNaN(test) ? NaN : evaluate(operands[test ? 1 : 2], values);
  }
  const evaluated = operands.map((operand) => evaluate(operand, values));
  if (evaluated.some(Number.isNaN)) return NaN; // as in R, a comparison with what is not defined is not defined
  return operation in ofAnything ? ofAnything[operation](...evaluated) : ofNumbers[operation](...evaluated.map(number));
}

function between(values, place) {
  const inside = Math.min(Math.max(place, 0), values.length - 1), below = Math.floor(inside);
  return values[below] + (inside - below) * ((values[below + 1] ?? values[below]) - values[below]);
}

// Two causes have no closed form. Their baselines come in pieces, as in the model file.
function incidence(curve, target, [event, other]) {
  const ends = curve.times ?? curve.steps.map((_, k) => (target.at * (k + 1)) / curve.steps.length);
  let risk = 0, surviving = 1;
  ends.forEach((end, k) => {
    const elapsed = Math.min(Math.max(1 - (end - target.at) / (end - (ends[k - 1] ?? 0)), 0), 1);
    const own = curve.rises[0][k] * Math.exp(event), both = own + curve.rises[1][k] * Math.exp(other);
    const passing = Math.max(1 - both / curve.steps[k], 0) ** (curve.steps[k] * elapsed);
    risk += both ? (surviving * (1 - passing) * own) / both : 0;
    surviving *= passing;
  });
  const table = curve.corrections[model.targets.indexOf(target)];
  if (!table) return risk;
  const [row, column] = [event, other].map((predictor, k) => (predictor - table.corner[k]) / table.spacing);
  return Math.min(1, risk * between(table.factors.map((factors) => between(factors, column)), row));
}

function predict(target, stratum, predictors) {
  const names = model.predictors.map(([name]) => name), expression = target.by_stratum[stratum];
  if (expression) return evaluate(expression, new Map(names.map((name, k) => [name, predictors[k]])));
  return model.curves.length ? incidence(model.curves[stratum], target, predictors) : predictors[0];
}

function range(target, stratum, predictors, values) {
  const { factor, residual } = target.uncertainty;
  const own = [...model.strata.map((_, k) => +(k === stratum)), ...model.columns.map(([tree, centre]) => evaluate(tree, values) - centre)];
  const spread = (slopes) => Math.sqrt(
    sum(factor.map((row) => sum(row.map((weight, k) => weight * slopes[Math.floor(k / own.length)] * own[k % own.length])) ** 2)) +
    sum(residual.map((variance, k) => variance * slopes[k] ** 2)));
  if (predictors.length === 1) return [-Z, Z].map((z) => predict(target, stratum, [predictors[0] + z * spread([1])])).sort((a, b) => a - b);
  // With several linear predictors, the range is laid off on the scale of log odds.
  const logit = (moved, by) => {
    const risk = predict(target, stratum, predictors.map((predictor, k) => predictor + by * (k === moved)));
    return Math.log(risk / (1 - risk));
  };
  const margin = spread(predictors.map((_, k) => (logit(k, 0.01) - logit(k, -0.01)) / 0.02));
  return [-Z, Z].map((z) => 1 / (1 + Math.exp(-logit(0, 0) - z * margin)));
}

