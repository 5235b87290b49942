// Searches and filters the items of a list.

/**
 * @template T
 * @typedef {object} Filter
 * @property {string} label the accessible name of its menu
 * @property {{label: string, accepts: (item: T) => boolean}[]} options the first is the default
 */

/**
 * @template T
 * @typedef {object} SearchOptions
 * @property {string} noun
 * @property {(item: T) => string} text the text to search, which starts with the item's name
 * @property {(item: T) => string} [name] a query that equals it ranks the item first
 * @property {string[]} [keywords] query terms that match only a complete token, such as "AVX"
 * @property {Filter<T>[]} [filters]
 */

/**
 * Returns the tokens of `text` in lower case. Commas and white space separate them.
 * @param {string} text
 * @returns {string[]}
 */
function splitTokens(text) {
    return printable(text).toLowerCase().split(/[\s,]+/).filter(Boolean);
}

/**
 * Returns the tokens of `text`, with a space before and after each.
 * @param {string} text
 * @returns {string}
 */
function normalizeSearchText(text) {
    return ` ${splitTokens(text).join(' ')} `;
}

/**
 * Returns a predicate on normalized text. In `term`, * and ? are wildcards within one token, and
 * also match themselves.
 * @param {string} term
 * @param {Set<string>} keywords
 * @returns {(text: string) => boolean}
 */
function compileSearchTerm(term, keywords) {
    if (keywords.has(term))
        return text => text.includes(` ${term} `);
    if (!/[*?]/.test(term))
        return text => text.includes(term);
    const parts = term.split('*').map(
        part => part.replace(/[\\^$.+()[\]{}|]/g, '\\$&').replaceAll('?', '\\S'));
    // A lookahead with a back-reference is an atomic group, so matching takes linear time.
    const middle = parts.slice(1, -1).map((part, i) => `(?=(\\S*?${part}))\\${i + 1}(?:)`);
    const suffix = parts.length > 1 ? `\\S*${parts.at(-1)}` : '';
    const pattern = new RegExp(` ${parts[0]}${middle.join('')}${suffix} `);
    return text => text.includes(term) || pattern.test(text);
}

/**
 * Returns a function that finds the items that match every term of a query. They are ordered by
 * rank: the exact name, then those that start with the query or its first term, then the rest.
 * @template T
 * @param {T[]} items
 * @param {SearchOptions<T>} options
 * @returns {(query: string) => T[]}
 */
function createSearchIndex(items, {text, name = text, keywords = []}) {
    const texts = items.map(item => normalizeSearchText(text(item)));
    const keywordSet = new Set(keywords.flatMap(splitTokens));
    return query => {
        const terms = splitTokens(query), phrase = normalizeSearchText(query);
        const predicates = terms.map(term => compileSearchTerm(term, keywordSet));
        /** @type {T[][]} */
        const ranks = [[], [], [], []];
        for (const [i, item] of items.entries()) {
            if (!predicates.every(matches => matches(texts[i])))
                continue;
            if (texts[i].startsWith(phrase))
                ranks[normalizeSearchText(name(item)) === phrase ? 0 : 1].push(item);
            else
                ranks[texts[i].startsWith(` ${terms[0]} `) ? 2 : 3].push(item);
        }
        return ranks.flat();
    };
}

/**
 * Returns a search box and a menu for each filter, which pass their matches to `showMatches`.
 * @template T
 * @param {T[]} items
 * @param {SearchOptions<T>} options
 * @param {(matches: T[]) => void} showMatches
 * @returns {HTMLElement[]}
 */
function createSearchControls(items, options, showMatches) {
    const box = /** @type {HTMLInputElement} */ (make('input')), label = `Search ${options.noun}s`;
    tag(box, {type: 'search', placeholder: label, 'aria-label': label});
    /** @type {((query: string) => T[])|undefined} */
    let index;
    const getIndex = () => index ??= createSearchIndex(items, options);
    const filters = (options.filters ?? []).filter(filter => filter.options.length > 2);
    const menus = filters.map(
        filter => menu(filter.label, filter.options.map(option => option.label), updateMatches));
    function updateMatches() {
        const selected = filters.map((filter, i) => filter.options[menus[i].selectedIndex]);
        const matches = box.value ? getIndex()(box.value) : items;
        showMatches(matches.filter(item => selected.every(option => option.accepts(item))));
    }
    box.addEventListener('focus', () => setTimeout(getIndex));
    box.addEventListener('input', updateMatches);
    return [box, ...menus];
}

/**
 * Returns a filter with an option for each value of `getCategory`. It has no menu unless there are
 * several values.
 * @template T
 * @param {T[]} items
 * @param {string} label
 * @param {(item: T) => string} getCategory
 * @returns {Filter<T>}
 */
function createCategoryFilter(items, label, getCategory) {
    const groups = [...groupBy(items, getCategory)].sort(([a], [b]) => a < b ? -1 : 1);
    const options = groups.map(([category, members]) => {
        const accepts = (/** @type {T} */ item) => getCategory(item) === category;
        return {label: `${category} (${members.length.toLocaleString('en')})`, accepts};
    });
    return {label, options: [{label: `any ${label}`, accepts: () => true}, ...options]};
}

/**
 * @param {Entry[]} entries results or instruction forms
 * @returns {Filter<Entry>}
 */
function createStatusFilter(entries) {
    const filter = createCategoryFilter(entries, 'status', entry => entry.status);
    const accepts = (/** @type {Entry} */ entry) => entry.status !== 'skipped';
    if (filter.options.length > 2 && !entries.every(accepts))
        filter.options.splice(1, 0, {label: 'hide skipped', accepts});
    return filter;
}

/**
 * @param {Entry[]} forms
 * @returns {Partial<SearchOptions<Entry>>}
 */
function getFormSearchOptions(forms) {
    const getExtension = (/** @type {Entry} */ form) => String(form.extension);
    return {
        name: form => form.form,
        keywords: [...new Set(forms.map(getExtension))],
        filters:
            [createCategoryFilter(forms, 'extension', getExtension), createStatusFilter(forms)],
    };
}
