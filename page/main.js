// Puts the page together: the bar at the top, the contents and the sections.

/** @type {[string, (view: View) => Section|null][]} */
const SECTIONS = [
    ['changes', changesSection],
    ['summary', summarySection],
    ['variants', createVariantsSection],
    ['advice', adviceSection],
    ['top-down', topDownSection],
    ['metrics', metricsSection],
    ['sweeps', sweepsSection],
    ['scaling', createScalingSection],
    ['loaded-latency', createLoadedLatencySection],
    ['cores', coresSection],
    ['cache', createCacheSection],
    ['arrays', createArraysSection],
    ['profiles', profilesSection],
    ['traces', tracesSection],
    ['scan', scanSection],
    ['instructions', instructionsSection],
    ['results', resultsSection],
    ['distributions', distributionsSection],
    ['machine', machineSection],
];

/**
 * A record that is not as documented spoils only its own section.
 * @param {string} id
 * @param {(view: View) => Section|null} build
 * @param {View} view
 * @returns {Section|null}
 */
function trySection(id, build, view) {
    try {
        return build(view);
    } catch (error) {
        console.error(error);
        return {title: id, body: [make('p.notice.bad', `These records cannot be shown: ${error}`)]};
    }
}

/**
 * @param {View} view
 * @param {HTMLElement} contents
 * @param {HTMLElement} main
 */
function showView(view, contents, main) {
    fill(contents);
    fill(main, trySection('overview', overview, view)?.body);
    for (const [id, build] of SECTIONS) {
        const section = trySection(id, build, view);
        if (!section)
            continue;
        const about = section.about && make('p.about', section.about);
        main.append(tag(make('section', make('h2', section.title), about, section.body), {id}));
        contents.append(tag(make('a', section.title), {href: `#${id}`}));
    }
}

/**
 * Marks the link to the section that is being read.
 * @param {HTMLElement} contents
 */
function followScrolling(contents) {
    const sections = [...document.querySelectorAll('main > section')];
    const above = sections.filter(section => section.getBoundingClientRect().top < innerHeight / 3);
    for (const [i, link] of [...contents.children].entries())
        link.setAttribute('aria-current', String(i === Math.max(above.length - 1, 0)));
}

function themeButton() {
    const system = matchMedia('(prefers-color-scheme: dark)');
    const root = document.documentElement;
    const element = button('button', '', () => choose(root.dataset.theme !== 'dark'));
    /** @param {boolean} dark */
    function choose(dark) {
        root.dataset.theme = dark ? 'dark' : 'light';
        element.textContent = dark ? 'Light' : 'Dark';
        recolourCharts();
    }
    system.addEventListener('change', () => choose(system.matches));
    choose(system.matches);
    return element;
}

/**
 * The slash goes to the first search box that is not above the window.
 * @param {KeyboardEvent} event
 */
function takeSlash(event) {
    if (event.key !== '/' || event.ctrlKey || event.target instanceof HTMLInputElement)
        return;
    const boxes = [...document.querySelectorAll('input')];
    (boxes.find(box => box.getBoundingClientRect().top > 0) ?? boxes.pop())?.focus();
    event.preventDefault();
}

function start() {
    const runs = readRuns();
    const contents = tag(make('nav'), {'aria-label': 'Contents'}), main = make('main');
    const show = (/** @type {number} */ number) => {
        showView(makeView(number > 0 ? [runs[number - 1]] : runs), contents, main);
        followScrolling(contents);
    };
    const names = runs.map(runLabel);
    const picker = runs.length > 1 && menu('Run', [`All ${runs.length} runs`, ...names], show);
    const bar = make('header.top', make('strong', 'barecount'),
        make('div.controls', picker, themeButton()));
    document.getElementById('waiting')?.replaceWith(bar, make('div.frame', contents, main));
    document.title = printable(
        `barecount: ${runs.length === 1 ? runName(runs[0]) : counted(runs.length, 'run')}`);
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    show(0);
    addEventListener('scroll', () => followScrolling(contents));
    addEventListener('scroll', offsetTableHeadings);
    addEventListener('keydown', takeSlash);
    document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

addEventListener('DOMContentLoaded', start);
