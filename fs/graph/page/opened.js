// opened.js: a card that fills the page, with menus, links to files, and refusals.

const USUAL_FUNCTIONS = ['average', 'min', 'max'];
const FUNCTIONS = {
  view: USUAL_FUNCTIONS,
  events: ['count', 'sum', ...USUAL_FUNCTIONS, 'p50', 'p95', 'p99'],
};

// Without a path, it compares the metrics that the search has found.
class OpenedCard extends Card {
  constructor(path) {
    super(path);
    this.tools = make('div', { class: 'tools' });
    this.log = make('div');
    this.body.before(this.tools);
    this.body.after(this.log);
    this.node.firstChild.append(linkTo(CLOSED, { class: 'button close', title: 'Close (Esc)' }, 'Close'));
  }

  stem(ofMetric) {
    return this.path ? `${this.path}/${ofMetric}` : 'all';
  }

  get options() {
    const names = this.path ? ['cf', 'source'] : ['cf', 'source', 'combine', 'top'];
    return { ...this.path ? {} : page.filter, ...page.range,
             ...Object.fromEntries(names.map(name => [name, address.get(name)])) };
  }

  async read(width) {
    const shift = address.get('against');
    const read = more => readPlot(this.stem('graph'), { ...this.options, width, ...more });
    const [data, earlier] = await Promise.all([read(), shift && read({ shift })]);
    data?.traces?.push(...(earlier?.traces ?? []).map(trace =>
      ({ ...trace, name: `${trace.name}, ${shift} earlier`, fresh_until: trace.fresh_until + secondsOf(shift) })));
    if (data?.lines && earlier?.lines && earlier.lines !== data.lines) data.lines += ` (earlier: ${earlier.lines})`;
    return earlier?.error ? earlier : data;
  }

  // A click on a name shows that line alone; more clicks add others.
  panelOptions(traces, count) {
    const chosen = address.all('show'), shown = traces.filter(trace => chosen.includes(trace.name));
    return {
      shown: shown.length ? shown : traces,
      height: Math.round(clamp(Math.min(innerHeight / (count > 1 ? 3 : 2), innerWidth * 0.8), 220, 560)),
      choose: ({ name }) =>
        page.go({ show: chosen.includes(name) ? chosen.filter(one => one !== name) : [...chosen, name] }),
    };
  }

  draw(data, range, width) {
    const { title = '', errors = '', sql, updated } = data;
    const section = (heading, text) => text ? [make('h3', {}, heading), make('pre', {}, text)] : [];

    if (title) refill(this.heading, title, () => this.titleParts(title));
    super.draw(data, range, width);
    if (updated) this.body.lastChild.append(make('span', {}, `last sample ${momentText(updated)}`));
    this.step = data.step;
    this.showTools(data);
    refill(this.log, [errors, sql], () => [
      ...section('Latest refusals and warnings', linesOf(errors).reverse().join('\n')),
      ...section('view.sql', sql)]);
  }

  titleParts(title) {
    if (!this.path) return [`Comparison: ${title}`];
    const [directory, own] = splitName(title);
    const above = this.path === '.' ? '../' : `./${splitName(this.path)[0]}`;
    return [liveLink(() => `${above}index.html${address.forOtherPage()}`, { class: 'muted' }, directory), own];
  }

  showTools({ kind, traces = [], functions = USUAL_FUNCTIONS, labels = [] }) {
    // While one source is chosen, the others are not in the data.
    this.sources = [...new Set([...this.sources ?? [], ...traces.map(trace => trace.source)])];
    const menus = [
      ['cf', 'Rows', 'usual', FUNCTIONS[kind] ?? functions.map(name => name.toLowerCase())],
      ['source', 'Source', 'all', kind === 'view' ? [] : this.sources],
      ['combine', 'Combine', 'no', this.path ? [] : ['sum', 'average', 'min', 'max']],
      ['top', 'Top', 'all', this.path ? [] : ['5', '10', '20']],
      ['against', 'Against', 'nothing', ['1h', '1d', '1w', '4w', '52w']],
    ].map(([name, label, usual, values]) => [name, label, usual, [...new Set([...values, address.get(name)])].filter(Boolean)])
      .filter(([name, , , values]) => values.length > 1 || address.get(name));
    const files = this.path ? [['data', 'csv', 'CSV'], ['summary', 'json', 'Summary'], ['graph', 'svg', 'SVG']]
                            : [['all', 'csv', 'CSV'], ['all', 'svg', 'SVG']];

    refill(this.tools, [menus, labels], () => [
      ...menus.map(([name, label, usual, values]) => make('label', {}, label,
        make('select', { name, onchange: ({ target }) => page.go({ [name]: target.value, show: '' }) },
          make('option', { value: '' }, usual), ...values.map(value => make('option', { value }, value))))),
      ...files.map(([stem, extension, text]) =>
        liveLink(() => fileAddress(this.stem(stem), { ...this.options, step: this.step }, extension),
                 { class: 'button' }, text)),
      ...labels.map(pair => pair.join(':')).map(filter =>
        linkTo({ ...CLOSED, filter, at: '', by: '' }, { class: 'badge' }, filter)),
    ]);
    for (const menu of this.tools.querySelectorAll('select')) menu.value = address.get(menu.name);
  }
}
