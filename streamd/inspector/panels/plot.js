// Plots two minutes of latencies on a logarithmic scale.

import { byId, canvas, count, element, fill, freshContext, swatch, time } from "../dom.js";

const SECONDS = 120;
const [MEDIAN, HIGH] = ["#5ee0b0", "#ffb454"];

/** @param {string} id @param {number[][]} seconds Oldest first: count, median, 99th percentile. */
export function plot(id, seconds) {
  const { pen, width, height } = freshContext(canvas(id));
  const busy = seconds.map((figures, place) => ({ figures, age: seconds.length - 1 - place })).filter((it) => it.figures[0] > 0);
  const last = busy.at(-1)?.figures;
  const rate = seconds.slice(-5).reduce((sum, it, _, all) => sum + it[0] / all.length, 0);
  fill(
    byId(`${id}-figures`),
    last && element("span", swatch(MEDIAN), "median ", element("b", time(last[1]))),
    last && element("span", swatch(HIGH), "99th ", element("b", time(last[2]))),
    element("span.end", last ? `${count(rate)}/s` : "None in the last two minutes"),
  );
  if (!last) return;

  const low = Math.floor(Math.log10(Math.max(Math.min(...busy.map((it) => it.figures[1])), 1e-6)));
  const high = Math.max(low + 1, Math.ceil(Math.log10(Math.max(...busy.map((it) => it.figures[2])))));
  const [left, span] = [42, Math.min(SECONDS, Math.max(30, seconds.length)) - 1];
  /** @param {number} age */
  const x = (age) => width - 3 - (age / span) * (width - 3 - left);
  /** @param {number} value */
  const y = (value) => height - 7 - (Math.max(0, Math.log10(value) - low) / (high - low)) * (height - 14);
  pen.font = pen.font.replace("11px", "10px");
  for (let power = low; power <= high; power += high - low > 4 ? 2 : 1) {
    pen.fillStyle = "#ffffff12";
    pen.fillRect(left, Math.round(y(10 ** power)), width - left, 1);
    pen.fillStyle = "#8493a5";
    pen.fillText(time(Number(`1e${power}`)), 0, y(10 ** power) + 3);
  }
  for (const [figure, color] of /** @type {const} */ ([[2, HIGH], [1, MEDIAN]])) {
    const [line, under, wash] = [new Path2D(), new Path2D(), pen.createLinearGradient(0, 0, 0, height)];
    busy.forEach(({ figures, age }, place) => {
      const [across, down] = [x(age), y(figures[figure])];
      // A second in which nothing happened is a gap.
      if (busy[place - 1]?.age !== age + 1) {
        line.moveTo(across - 0.5, down);
        under.moveTo(across, height - 7);
      }
      for (const path of [line, under]) path.lineTo(across, down);
      if (busy[place + 1]?.age !== age - 1) under.lineTo(across, height - 7);
    });
    wash.addColorStop(0, `${color}40`);
    wash.addColorStop(1, `${color}05`);
    Object.assign(pen, { fillStyle: wash, strokeStyle: color, lineWidth: 1.5, lineJoin: "round", lineCap: "round" });
    pen.fill(under);
    pen.stroke(line);
  }
}
