"use strict";
const model = JSON.parse(document.getElementById("model").textContent);
const Z = 1.959963984540054;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const number = (value) => (value === "TRUE" ? 1 : value === "FALSE" ? 0 : Number(value));

function same(a, b) {
  if (typeof a === "string" && typeof b === "string") return a === b || (!levels.has(b) && a.toLowerCase() === b.toLowerCase());
  return number(a) === number(b);
}

// Marsaglia's series.
function pnorm(z) {
  if (Math.abs(z) > 8) return z > 0 ? 1 : 0;
  let total = z;
  for (let term = z, k = 3; total + term !== total; k += 2) total += term *= (z * z) / k;
  return 0.5 + (total * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
}

const levels = new Set(model.fields.flatMap((field) => field.choices.map(([value]) => value)));
const ofAnything = {
  "==": (a, b) => +same(a, b),
  "!=": (a, b) => +!same(a, b),
  "%in%": (a, b) => +[b].flat().some((item) => same(a, item)),
  c: (...items) => items.flat(),
  ifelse: (test, yes, no) => (number(test) ? yes : no),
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
  const found = operands.map((operand) => evaluate(operand, values));
  return operation in ofAnything ? ofAnything[operation](...found) : ofNumbers[operation](...found.map(number));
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

function shown(value) {
  if (!model.is_risk) return value.toFixed(Math.max(model.decimals, 0)).replace("-", "−");
  return value < 0.0005 ? "<0.1%" : value > 0.9995 ? ">99.9%" : `${(100 * value).toFixed(1)}%`;
}

function line(title, text, below = "", numbers = {}) {
  const paragraph = document.createElement("p"), output = document.createElement("output");
  output.textContent = text;
  Object.assign(output.dataset, numbers);
  paragraph.append(title, ...(text ? [output] : []), below);
  return paragraph;
}

function read() {
  const values = new Map();
  model.fields.forEach((field, k) => {
    const entered = document.getElementById(`field-${k + 1}`).value;
    const value = entered === "" ? null : field.choices.length ? field.choices[entered][0] : Number(entered);
    const isOutside = value !== null && field.limits && (value < field.limits[0] || value > field.limits[1]);
    document.getElementById(`doubt-${k + 1}`).textContent = isOutside
      ? `Outside the range of the development data (${field.limits.join(" to ")}). Check the value and its unit: the prediction may be far off.`
      : "";
    values.set(field.name, value);
  });
  return values;
}

function results(values) {
  if ([...values.values()].includes(null)) return [line("Fill in every field to see the prediction.", "")];
  const total = (terms) => sum(terms.map(([weight, tree]) => weight * number(evaluate(tree, values))));
  const predictors = model.predictors.map(([, terms]) => total(terms)), stratum = model.strata.findIndex((tree) => evaluate(tree, values));
  if (stratum < 0 || !predictors.every(Number.isFinite)) return [line("The model is not defined for these values.", "")];
  const lines = model.targets.map((target) => {
    const value = predict(target, stratum, predictors);
    const [lower, upper] = target.uncertainty ? range(target, stratum, predictors, values) : [];
    const below = Number.isFinite(lower + upper) ? `95% range: ${shown(lower)} to ${shown(upper)}` : "";
    return line(target.name, shown(value), below, { value, lower, upper });
  });
  if (model.points.length) lines.unshift(line("Total points", String(total(model.points)), "", { points: total(model.points) }));
  if (model.groups) {
    const score = model.points.length ? total(model.points) : predict(model.targets.find((target) => target.is_headline), stratum, predictors);
    const group = model.groups.cuts.filter((cut) => score >= cut - 1e-9).length;
    lines.push(line("Risk group", `${group + 1} of ${model.groups.names.length}`, model.groups.names[group] + (model.points.length ? " points" : ""), { group: group + 1 }));
  }
  return lines;
}

const update = () => document.getElementById("results").replaceChildren(...results(read()));
document.querySelector("form").addEventListener("input", update);
document.querySelector("form").addEventListener("submit", (event) => event.preventDefault());
update();
