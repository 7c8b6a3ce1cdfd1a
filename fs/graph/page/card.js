// card.js: a metric on the wall, with its name, its marks of trouble and its chart.

// A link whose address is worked out whenever it is about to be used.
function liveLink(addressNow, attributes, ...children) {
  const renew = () => { link.href = addressNow(); };
  const link = make('a', { ...attributes, href: '#', onpointerenter: renew, onfocus: renew }, ...children);
  link.addEventListener('click', renew);
  return link;
}

function linkTo(changes, attributes, ...children) {
  const onclick = event => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    page.go(changes);
  };
  return liveLink(() => address.with(changes), { ...attributes, onclick }, ...children);
}

// "web1/" and "load".
const splitName = name => [name.slice(0, name.lastIndexOf('/') + 1), name.slice(name.lastIndexOf('/') + 1)];

const linesOf = (text = '') => text.split('\n').filter(Boolean);
const badge = (kind, text) => make('span', { class: `badge ${kind}` }, text);

// A view picks its step by the range alone, and a metric may be too coarse for
// that. The refusal names one that would do, which comes back as `step`.
async function readPlot(stem, options) {
  const data = await readFeed(stem, options);
  const step = data?.kind === 'view' && /use step=(\w+)/.exec(data.error)?.[1];
  if (step && step !== options.step) return readPlot(stem, { ...options, step });
  return data && { ...data, step: options.step };
}

class Card {
  // `path` is as in an address.
  constructor(path) {
    this.path = path;
    this.heading = make('h2');
    this.badges = make('span', { class: 'badges' });
    this.body = make('div', { class: 'body' });
    this.node = make('article', {}, make('header', {}, this.heading, this.badges), this.body);
    this.node.card = this;
    this.panels = [];
    this.turn = 0;
  }

  read(width) {
    return readPlot(`${this.path}/graph`, { ...page.range, width });
  }

  panelOptions(traces) {
    return { shown: traces, height: 170, open: () => page.go({ ...CLOSED, metric: this.path }) };
  }

  async load() {
    const turn = ++this.turn, range = page.range, width = this.body.clientWidth;
    if (!range || !width) return; // not chosen yet, or hidden
    const data = await this.read(Math.min(width, 4096));
    if (turn !== this.turn) return;
    if (!data) page.refreshSoon();
    if (this.panels.some(panel => panel.pressedAt !== undefined)) return;
    this.draw(data ?? { error: 'This cannot be read. It may have been removed.' }, range, width);
  }

  // Off the screen, a card is only its name and its height.
  unload(height) {
    this.turn++;
    if (height) this.node.style.minHeight = `${height}px`;
    this.body.replaceChildren();
    this.panels = [];
  }

  draw(data, range, width) {
    const controls = () => Array.from(this.body.querySelectorAll('[tabindex], button'));
    const focused = controls().indexOf(document.activeElement);
    const pointed = this.panels.indexOf(page.pointed);

    this.panels = data.error ? [] : this.makePanels(data, range, width);
    this.badges.replaceChildren(...this.badgesOf(data));
    this.node.style.minHeight = '';
    this.body.replaceChildren(
      ...data.error ? [make('p', { class: 'trouble' }, data.error)] : this.panels.map(panel => panel.node),
      make('footer', {}, ...this.notesOf(data).map(note => make('span', {}, note))));
    controls()[focused]?.focus({ preventScroll: true });
    if (pointed >= 0) page.pointed = this.panels[pointed];
    this.point(page.pointedTime);
  }

  // One for each unit.
  makePanels(data, range, width) {
    const units = [...new Set(data.traces.map(trace => trace.unit))];

    return (units.length ? units : ['']).map(unit => {
      const traces = data.traces.filter(trace => trace.unit === unit);
      traces.forEach((trace, number) => {
        trace.number = number;
        trace.isQuiet = trace.fresh_until < Math.min(range.end, page.now);
      });
      const panel = new Panel({ traces, range, width, name: this.heading.textContent,
                                ...this.panelOptions(traces, units.length) });
      if (data.quiet) panel.chart.shadeFrom(data.updated);
      if (panel.chart.isEmpty) panel.plot.append(this.emptiness(data, range));
      return panel;
    });
  }

  emptiness({ updated }, { start, end }) {
    const span = end - start;
    const showLast = () => page.showRange(updated - 0.9 * span, updated + 0.1 * span);
    return make('p', { class: 'nothing' }, updated ? 'Nothing in this range' : 'No samples yet',
      updated && (updated <= start || updated > end) &&
        make('button', { onclick: showLast }, `Go to ${momentText(updated, false)}`));
  }

  badgesOf({ kind, quiet, updated, errors }) {
    const refusals = linesOf(errors).filter(line => /^\S+ refused: /.test(line));
    return [
      kind && badge('kind', kind),
      refusals.length && badge('warning', counted(refusals.length, 'refusal')),
      quiet && badge('alarm', updated ? `quiet for ${spanText(page.now - updated)}` : 'quiet'),
    ].filter(Boolean);
  }

  notesOf({ traces = [], lines, band, omitted, unreadable }) {
    const hasBand = traces.some(trace => trace.columns.some(column => column[LOW] < column[HIGH]));
    return [
      this.panels[0]?.open && traces[0]?.unit,
      [lines, hasBand && `shaded from ${band}`].filter(Boolean).join(', '),
      omitted && `${omitted} more not shown`,
      unreadable && `${unreadable} could not be read`,
    ].filter(Boolean);
  }

  point(time) {
    for (const panel of this.panels) panel.point(time);
  }
}

function wallCard(path, name) {
  const card = new Card(path), [directory, own] = splitName(name);
  card.heading.append(linkTo({ ...CLOSED, metric: path }, { draggable: false },
                             make('span', { class: 'muted' }, directory), own));
  return card;
}
