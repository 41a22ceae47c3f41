"use strict";
const form = document.getElementById("assumptions");
const fields = form.elements;

function amount(value, currency = "") {
  if (!Number.isFinite(value)) return "–";
  let digits = value >= 100 ? 0 : 2;
  if (value > 0 && value < 0.1) digits = Math.min(1 - Math.floor(Math.log10(value)), 8);
  const style = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return currency + value.toLocaleString("en-US", style);
}

function update() {
  const { rate, month, gigabyte, currency, measured } = form.dataset;
  const valid = form.checkValidity();
  const bytes = fields.series.valueAsNumber * rate * month * fields.bytes.valueAsNumber;
  const gigabytes = valid ? bytes / gigabyte : NaN;
  const monthly = gigabytes * fields.price.valueAsNumber;
  let held = 0;
  for (let each = 1; each <= 12; each++) held += Math.min(each, fields.months.valueAsNumber);
  const isMeasured = fields.bytes.valueAsNumber === Number(measured);
  const stock = { gigabytes, month: monthly, year: monthly * held };
  for (const cell of document.querySelectorAll("[data-figure]")) {
    const { figure } = cell.dataset;
    const share = isMeasured ? cell.dataset.bytes : cell.dataset.points;
    cell.textContent = amount(stock[figure] * share, figure === "gigabytes" ? "" : currency);
  }
  for (const button of form.querySelectorAll("button")) {
    button.setAttribute("aria-pressed", Number(button.value) === fields.bytes.valueAsNumber);
  }
  document.getElementById("invalid").hidden = valid;
}

form.addEventListener("input", update);
form.addEventListener("click", ({ target }) => {
  if (target.matches("button")) {
    fields.bytes.value = target.value;
    update();
  }
});
form.querySelector("fieldset").disabled = false;
update();
