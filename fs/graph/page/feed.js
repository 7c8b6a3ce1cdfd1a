// feed.js: reads the files that feed.c writes. A page that was opened as a file
// may not fetch, but it may run a script.

const DIRECTORY = new URL('.', location.href).href;

// Options of the page's own name, as in index,match=load.html, narrow all of it.
const OWN_OPTIONS = (/\/index(,[^/]*)\.html$/.exec(location.pathname)?.[1] ?? '')
  .split(/,|%2C/i).filter(option => /^(match|label)(=|%3D)/i.test(option));

// A value is escaped once for the file's name, and again for the address. The
// part after the ? gets past the browser's cache; servers ignore it.
function fileAddress(stem, options, extension) {
  const escape = value => encodeURIComponent(String(value).replace(/[%,/]/g, encodeURIComponent));
  const given = Object.entries(options).filter(([, value]) => value)
    .map(([name, value]) => `${name}=${escape(value)}`);
  const own = stem.includes('/') ? [] : OWN_OPTIONS;
  return `./${[stem, ...own, ...given].join(',')}.${extension}?${Date.now()}`;
}

function rrdfsFeed(data) {
  document.currentScript.feed = data;
}

function runScript(address) {
  return new Promise(resolve => {
    const done = () => {
      script.remove();
      resolve(script.feed);
    };
    const script = make('script', { src: address, charset: 'utf-8', onload: done, onerror: done });
    document.head.append(script);
  });
}

// The data is on the lines between the first and the last.
async function fetchScript(address) {
  const text = await (await fetch(address, { cache: 'no-store' })).text();
  return JSON.parse(text.slice(text.indexOf('\n'), text.lastIndexOf(')')));
}

// Gives null if the file cannot be read.
async function readFeed(stem, options) {
  const address = fileAddress(stem, options, 'js');
  if (!new URL(address, DIRECTORY).href.startsWith(DIRECTORY)) return null;
  const read = location.protocol === 'file:' ? runScript : fetchScript;
  return await read(address).catch(() => null) ?? null;
}
