'use strict';
// Turns the list of links into graphs, a batch at a time. The range and the
// filter are kept after the # of the address, so a view can be bookmarked.
document.documentElement.className = 'scripted';
addEventListener('DOMContentLoaded', () => {
  const RANGES = { latest: '', hour: '-1h', day: '-1d', week: '-1w',
                   month: '-1M', year: '-1y' };
  const BATCH = 24, HEIGHT = 300, REFRESH_MS = 60000, PAUSE_MS = 150;

  const add = (parent, tag, properties) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));
  const metrics = Array.from(document.querySelectorAll('#metrics a'), link => ({
    name: link.textContent,
    stem: link.getAttribute('href').replace(/\.svg$/, ''),
    words: `${link.textContent} ${link.dataset.labels || ''}`.toLowerCase(),
  }));
  const header = document.querySelector('header');
  const count = add(header, 'output');
  const filter = add(header, 'input',
    { type: 'search', placeholder: 'filter by name or label', name: 'filter' });
  const ranges = add(header, 'nav');
  const grid = add(document.body, 'main');
  const end = add(document.body, 'div');
  const inView = new Set();
  let range, matches, edition = Date.now();

  // The edition after the ? gets past the browser's cache; servers ignore it.
  function load(image) {
    const stem = image.metric.stem + (RANGES[range] && `,start=${RANGES[range]}`);
    const width = Math.min(image.parentNode.clientWidth, 4096);
    const source = `${stem},width=${width},height=${HEIGHT}.svg?${edition}`;
    image.parentNode.href = `${stem}.svg`;
    if (image.getAttribute('src') !== source) image.src = source;
  }

  const watcher = new IntersectionObserver(entries => {
    for (const { target, isIntersecting } of entries) {
      if (target === end) {
        if (isIntersecting) addBatch();
      } else if (isIntersecting && target.isConnected) {
        inView.add(target);
        load(target);
      } else {
        inView.delete(target);
      }
    }
  }, { rootMargin: `${HEIGHT}px` });

  function addBatch() {
    const shown = grid.childElementCount;
    watcher.unobserve(end);
    for (const metric of matches.slice(shown, shown + BATCH))
      watcher.observe(add(add(grid, 'a'), 'img', { alt: metric.name, metric }));
    if (grid.childElementCount < matches.length) watcher.observe(end);
  }

  function remember() {
    location.replace('#' + new URLSearchParams({ range, filter: filter.value }));
  }

  function showRange(name) {
    range = Object.keys(RANGES).includes(name) ? name : 'latest';
    for (const button of ranges.children)
      button.setAttribute('aria-pressed', button.textContent === range);
    inView.forEach(load);
  }

  function showMatches() {
    const words = filter.value.toLowerCase().split(/\s+/);
    const all = `${metrics.length} metric${metrics.length === 1 ? '' : 's'}`;
    matches = metrics.filter(one => words.every(word => one.words.includes(word)));
    count.value = matches.length < metrics.length ? `${matches.length} of ${all}` : all;
    watcher.disconnect();
    inView.clear();
    grid.replaceChildren();
    addBatch();
  }

  function recall() {
    const saved = new URLSearchParams(location.hash.slice(1));
    const wanted = saved.get('filter') || '';
    showRange(saved.get('range'));
    if (matches && wanted === filter.value) return;
    filter.value = wanted;
    showMatches();
  }

  function afterPause(action) {
    let timer;
    return () => {
      clearTimeout(timer);
      timer = setTimeout(action, PAUSE_MS);
    };
  }

  for (const name of Object.keys(RANGES))
    add(ranges, 'button',
      { textContent: name, onclick: () => { showRange(name); remember(); } });
  filter.setAttribute('aria-label', filter.placeholder);
  filter.oninput = afterPause(() => { showMatches(); remember(); });
  addEventListener('resize', afterPause(() => inView.forEach(load)));
  addEventListener('hashchange', recall);
  setInterval(() => {
    edition = Date.now();
    if (!document.hidden) inView.forEach(load);
  }, REFRESH_MS);
  recall();
});
