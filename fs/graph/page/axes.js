// axes.js: where the ticks of a chart go, and what they say.

// An axis from a round value to a little over `high`. It has zero if that is near.
function valueTicks(low, high, most) {
  if (low > high) [low, high] = [0, 1];
  if (high - low <= Math.abs(high) * 1e-12)
    [low, high] = [Math.min(low, 0), Math.max(high, 0) || (low < 0 ? 0 : 1)];
  if (low > 0 && low < high / 2) low = 0;
  if (high < 0 && high > low / 2) high = 0;
  const finest = Math.max(high / most - low / most, 1e-300);
  const power = 10 ** Math.floor(Math.log10(finest));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= finest);
  const first = Math.floor(low / step), steps = Math.max(high / step - first, 1) * 1.05;
  const at = n => clamp((first + n) * step, -Number.MAX_VALUE, Number.MAX_VALUE);
  const values = Array.from({ length: Math.floor(steps) + 1 }, (_, n) => at(n));
  const digits = String(Math.abs(first) + values.length).length + 2;
  return { values, low: at(0), high: at(steps), digits: clamp(digits, 4, 15) };
}

const TICK_SPACINGS = '1s 5s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d 2d 1w 2w 1M 2M 3M 6M 1y 2y 5y 10y 100y'
  .split(' ').map(secondsOf);

// Ticks follow the wall clock, so each is counted on from a round local time.
function* roundTimes(start, spacing) {
  const at = dateOf(start), [year, month, day] = [at.getFullYear(), at.getMonth(), at.getDate()];
  const months = spacing >= UNITS.y ? 12 * spacing / UNITS.y : spacing / UNITS.M;
  const floor = (count, step) => count - count % step;
  const days = spacing / DAY;
  const sinceMonday = Date.UTC(year, month, day) / 1000 / DAY + 3;
  const sinceMidnight = at.getHours() * HOUR + at.getMinutes() * MINUTE + at.getSeconds();
  for (let n = 0; ; n++) {
    if (months >= 1) yield new Date(2000, floor(12 * year + month, months) - 24000 + n * months) / 1000;
    else if (days >= 1) yield new Date(year, month, day - sinceMonday % days + n * days) / 1000;
    else if (spacing >= HOUR) yield new Date(year, month, day, 0, 0, n * spacing) / 1000;
    else yield start - sinceMidnight % spacing + n * spacing;
  }
}

// A major tick begins a day among hours, or a year among months.
function timeTicks({ start, end }, most) {
  const spacing = TICK_SPACINGS.find(one => one * most >= end - start) ?? TICK_SPACINGS.at(-1);
  const ticks = [];
  for (const time of roundTimes(start, spacing)) {
    if (!(time <= end)) return ticks;
    if (time < start || time === ticks.at(-1)?.time) continue;
    const [, month, day, year] = dateOf(time).toDateString().split(' ');
    const isMidnight = clockText(time, true) === '00:00:00';
    if (spacing >= UNITS.M)
      ticks.push({ time, major: month === 'Jan', label: month === 'Jan' ? year : month });
    else if (spacing >= DAY || isMidnight)
      ticks.push({ time, major: spacing < DAY, label: `${Number(day)} ${month}` });
    else
      ticks.push({ time, label: clockText(time, spacing < MINUTE) });
  }
}
