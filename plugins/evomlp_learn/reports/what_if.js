// Computes a model's answer for the row in the what-if panel, just as `evomlp predict` does.
"use strict";
const MILLISECONDS_IN_A_DAY = 86400000;
const element = (id) => document.getElementById(id);
const model = JSON.parse(element("model").textContent, unpack);

function unpack(key, value) {
  if (!value || typeof value.bytes !== "string") return value;
  const bytes = Uint8Array.from(atob(value.bytes), (letter) => letter.charCodeAt(0));
  return Array.from(new (value.size === 4 ? Float32Array : Float64Array)(bytes.buffer));
}

const clip = (x, low, high) => Math.min(Math.max(x, low), high);
const sum = (values) => values.reduce((total, x) => total + x, 0);
const sigmoid = (x) => (1 + Math.tanh(x / 2)) / 2;

// Multiplies a matrix, which is stored row after row, by a vector.
function times(matrix, x) {
  const sums = [];
  for (let first = 0; first < matrix.length; first += x.length) {
    let total = 0;
    for (let i = 0; i < x.length; i++) total += matrix[first + i] * x[i];
    sums.push(total);
  }
  return sums;
}

const ACTIVATIONS = {
  linear: (sums) => sums,
  sigmoid: (sums, slant) => sums.map((x) => sigmoid(slant * x)),
  silu: (sums) => sums.map((x) => x * sigmoid(x)),
  tanh: (sums) => sums.map(Math.tanh),
  relu: (sums) => sums.map((x) => Math.max(x, 0)),
  softmax(sums) {
    const largest = Math.max(...sums);
    const powers = sums.map((x) => Math.exp(x - largest));
    const total = sum(powers);
    return powers.map((x) => x / total);
  },
};

// These follow the classes of the same names in stack.py and layers.py.
const LAYERS = {
  Dense(layer, x) {
    const sums = times(layer.weights, x).map((total, unit) => total + layer.biases[unit]);
    return ACTIVATIONS[layer.activation](sums, layer.slant);
  },
  Ramps: ({ sources, lows, highs }, x) =>
    sources.map((source, i) => clip(x[source], lows[i], highs[i]) - (lows[i] + highs[i]) / 2),
  Products: ({ firsts, seconds }, x) => x.concat(firsts.map((first, i) => x[first] * x[seconds[i]])),
  Matern({ scales, centres, weights }, x) {
    const units = [];
    for (let first = 0; first < centres.length; first += x.length) {
      const distance = Math.sqrt(sum(x.map((value, i) => (value * scales[i] - centres[first + i]) ** 2)));
      units.push((1 + distance) * Math.exp(-distance));
    }
    return times(weights, units);
  },
  Untransform: (layer, x) =>
    x.map((value) => clip(value, layer.low, layer.high)).map((value) => (layer.function === "exp" ? Math.exp(value) : value * value)),
};

const run = (layers, inputs) => layers.reduce((x, layer) => LAYERS[layer.kind](layer, x), inputs);

function isGapCode(column, value) {
  if (column.gap_codes.includes(value)) return true;
  if (!column.plausible || (value >= column.plausible[0] && value <= column.plausible[1])) return false;
  const fraction = Math.log10(Math.abs(value)) % 1;
  return Math.abs(value) >= model.nines.least && model.nines.fractions.some(([low, high]) => low < fraction && fraction < high);
}

// Returns a category's level, or a number, which is NaN if it is empty.
function valueOf(column, index) {
  const field = element(`input-${index}`);
  if (column.kind === "category") return column.known.concat(column.levels)[field.selectedIndex];
  const value = field.valueAsNumber / (column.kind === "date" ? MILLISECONDS_IN_A_DAY : 1);
  return isGapCode(column, value) ? NaN : value;
}

function encode(column, value) {
  if (column.kind === "category") return column.levels.map((level) => (level === value ? column.on : column.off));
  let x = Number.isNaN(value) ? column.fill : value;
  if (column.squash) x = Math.asinh((x - column.squash[0]) / column.squash[1]);
  x = clip(x * column.scale + column.offset, ...column.clip);
  return column.flags_empty ? [x, Number(Number.isNaN(value))] : [x];
}

function whyOutside(values, encoded) {
  const reasons = [];
  model.columns.forEach((column, index) => {
    if (column.kind === "category") return;
    const [low, high] = model.ranges[index];
    if (Number.isNaN(values[index]) && !column.saw_empty) reasons.push(`${column.name} is empty, which it never was`);
    if (values[index] < low || values[index] > high) reasons.push(`${column.name} is outside its range`);
  });
  if (!reasons.length && model.ellipsoid && !model.ellipsoid.columns.some((index) => Number.isNaN(values[index]))) {
    const centred = model.ellipsoid.columns.map((index, i) => encoded[index][0] - model.ellipsoid.mean[i]);
    if (times(times(model.ellipsoid.precision.flat(), centred), centred)[0] > 1) reasons.push("these numbers do not occur together");
  }
  return reasons.length ? `Unlike the training data, so not to be trusted: ${reasons.join("; ")}.` : "";
}

function show(id, value, text) {
  element(id).dataset.value = value;
  element(id).textContent = text;
}

function showNumbers(inputs, each, average) {
  model.targets.forEach((target, index) => {
    const least = Array.isArray(model.decision.least) ? model.decision.least[index] : model.decision.least;
    const bounded = (x) => Math.max(x, least ?? -Infinity);
    const prediction = bounded(average[index] * target.scale + target.offset);
    const meanSquare = sum(each.map((outputs, i) => model.members[i].share * outputs[index] ** 2));
    const disagreement = Math.sqrt(Math.max(meanSquare - average[index] ** 2, 0));
    const { layers, perDisagreement } = model.margins[index];
    const margin = target.scale * Math.hypot(run(layers, [...inputs, average[index]])[0], perDisagreement * disagreement);

    // The margin gets three digits, and the others as many decimals.
    const decimals = clip(2 - Math.floor(Math.log10(margin)), 0, 100);
    const answers = { prediction, low: bounded(prediction - margin), high: prediction + margin };
    for (const [name, value] of Object.entries(answers)) {
      show(index ? `${name}-${index}` : name, value, decimals > 6 ? value.toPrecision(6) : value.toFixed(decimals));
    }
  });
}

function showClass(average) {
  const { payoff, threshold } = model.decision;
  const shares = average.map((x) => clip(x, 0, 1));
  const probabilities = shares.length === 1 ? [1 - shares[0], shares[0]] : shares.map((x) => x / sum(shares));
  const worths = payoff ? average.map((_, said) => sum(average.map((x, actual) => x * payoff[actual][said]))) : average;
  const decided = average.length === 1 ? Number(average[0] >= threshold) : worths.indexOf(Math.max(...worths));
  const name = model.targets[0].classes[decided];
  show("prediction", name, name);
  probabilities.forEach((value, index) => show(`probability-${index}`, value, `${(100 * value).toFixed(1)}%`));
}

function update() {
  const values = model.columns.map(valueOf);
  const encoded = model.columns.map((column, index) => encode(column, values[index]));
  const inputs = encoded.flat();
  const each = model.members.map((member) => run(member.layers, inputs));
  const average = each[0].map((_, index) => sum(each.map((outputs, i) => model.members[i].share * outputs[index])));
  if (model.targets[0].classes.length) showClass(average);
  else showNumbers(inputs, each, average);
  element("outside").textContent = whyOutside(values, encoded);
}

function connect(column, index) {
  const [field, slider] = [element(`input-${index}`), element(`slider-${index}`)];
  const unit = column.kind === "date" ? MILLISECONDS_IN_A_DAY : 1;
  const typical = field.value;
  function follow() {
    if (slider && field.value) slider.valueAsNumber = field.valueAsNumber / unit;
  }
  for (const event of ["input", "change"]) {
    field.addEventListener(event, follow);
    slider?.addEventListener(event, () => (field.valueAsNumber = slider.valueAsNumber * unit));
  }
  element("typical").addEventListener("click", () => {
    field.value = typical;
    follow();
  });
}

model.columns.forEach(connect);
for (const event of ["input", "change", "click"]) element("what-if").addEventListener(event, update);
update();
