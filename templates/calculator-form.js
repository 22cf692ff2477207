const NUMBER = /^[+-]?(\d+[.,]?\d*|[.,]\d+)$/, LIKE_THOUSANDS = /^[+-]?[1-9]\d{0,2}([.,])\d{3}$/;
const pointIsDecimal = (1.5).toLocaleString() === "1.5";

// What a field holds: a `value`, or a `problem` that allows no prediction. A `doubt` allows one.
function readNumber(field, typed) {
  const text = typed.trim().replace("−", "-");
  if (text === "") return {};
  if (!NUMBER.test(text)) return { problem: "This is not a number. Use digits, and a point or a comma for decimals." };
  const value = Number(text.replace(",", ".")), mark = text.match(LIKE_THOUSANDS)?.[1];
  if (mark === "," || (mark === "." && !pointIsDecimal)) {
    return { problem: `This could be two numbers. Write ${text.replace(mark, "")}, or ${text}0 for the decimal.` };
  }
  return { value, ...judged(field, value) };
}

function judged(field, value) {
  const [low, high] = field.limits ?? [-Infinity, Infinity], range = `the range of the ${field.data} data (${low} to ${high})`;
  if (value > high + (high - low) || value < low - (high - low) || (value < 0 && low >= 0)) {
    return { problem: `Far outside ${range}. Check the value and its unit.` };
  }
  if (value < low || value > high) return { doubt: `Outside ${range}. Check the value and its unit: the prediction may be far off.` };
  if (field.is_whole && !Number.isInteger(value)) return { doubt: "The data held only whole numbers here. Check the value and its unit." };
  return {};
}

function read(field, k) {
  const control = document.getElementById(`field-${k + 1}`);
  const entry = field.choices.length ? { value: field.choices[control.value]?.[0] } : readNumber(field, control.value);
  document.getElementById(`doubt-${k + 1}`).textContent = entry.problem ?? entry.doubt ?? "";
  control.setAttribute("aria-invalid", Boolean(entry.problem));
  return { field, ...entry };
}

// With more decimals where rounding would carry it across the cut-point of a risk group.
function shown(value, cuts = []) {
  const scale = model.is_risk ? 100 : 1;
  let decimals = model.is_risk ? 1 : Math.max(model.decimals, 0);
  const crosses = (cut) => reaches(value, cut) !== reaches(Number((scale * value).toFixed(decimals)) / scale, cut);
  while (decimals < 8 && cuts.some(crosses)) decimals += 1;
  if (!model.is_risk) return value.toFixed(decimals).replace("-", "−");
  return value < 0.0005 ? "<0.1%" : value > 0.9995 ? ">99.9%" : `${(scale * value).toFixed(decimals)}%`;
}

const reaches = (score, cut) => score >= cut - 1e-9;

function line(title, text = "", below = "", numbers = {}) {
  const paragraph = document.createElement("p"), output = document.createElement("output");
  output.textContent = text;
  Object.assign(output.dataset, numbers);
  paragraph.append(title, ...(text ? [output] : []), below);
  return paragraph;
}

function flag({ field, problem, doubt }) {
  return Object.assign(line(`${field.label}: ${problem ?? doubt}`), { className: "doubt" });
}

function predictions(values) {
  const total = (terms) => sum(terms.map(([weight, tree]) => weight * number(evaluate(tree, values))));
  const predictors = model.predictors.map(([, terms]) => total(terms));
  const stratum = model.strata.findIndex((tree) => evaluate(tree, values));
  const isKnown = stratum >= 0 && model.requirements.every((tree) => evaluate(tree, values)) && predictors.every(Number.isFinite);
  const risks = isKnown ? model.targets.map((target) => predict(target, stratum, predictors)) : [NaN];
  if (!risks.every(Number.isFinite)) return [line("The model is not defined for these values.")];
  const points = model.points.length ? total(model.points) : null;
  const lines = model.targets.map((target, k) => {
    const [lower, upper] = target.uncertainty ? range(target, stratum, predictors, values) : [];
    const below = Number.isFinite(lower + upper) ? `95% range: ${shown(lower)} to ${shown(upper)}` : "";
    const cuts = target.is_headline && points === null ? model.groups?.cuts : [];
    return line(target.name, shown(risks[k], cuts), below, { value: risks[k], ...(below && { lower, upper }) });
  });
  if (points !== null) lines.unshift(line("Total points", String(points), "", { points }));
  if (model.groups) {
    const { title, cuts, names } = model.groups, score = points ?? risks[model.targets.findIndex((target) => target.is_headline)];
    const group = cuts.filter((cut) => reaches(score, cut)).length;
    lines.push(line(title, `${group + 1} of ${names.length}`, names[group], { group: group + 1 }));
  }
  return lines;
}

function results(entries) {
  const flags = entries.filter((entry) => entry.problem ?? entry.doubt).map(flag);
  if (entries.some((entry) => entry.problem)) return [...flags, line("No prediction is given.")];
  if (entries.some((entry) => entry.value === undefined)) return [line("Fill in every field to see the prediction.")];
  return [...flags, ...predictions(new Map(entries.map((entry) => [entry.field.name, entry.value])))];
}

function update() {
  const box = document.getElementById("results");
  box.replaceChildren(); // so that a failure cannot leave an earlier patient's risk standing
  box.append(...results(model.fields.map(read)));
}

document.querySelector("form").addEventListener("input", update);
document.querySelector("form").addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("pageshow", update);
update();
