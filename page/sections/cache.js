// The results of `barecount cache`: access sequences, replacement policies and age graphs.

/** @type {Record<string, string>} */
const CACHE_EXPERIMENT_TITLES = {
    seq: 'sequence',
    age: 'age graph',
    ways: 'associativity'
};

/**
 * @param {Entry} record
 * @returns {string} such as "L1D policy", which is also the name of the portrait's figure
 */
function getCacheTitle({name, experiment}) {
    return spaced(name, CACHE_EXPERIMENT_TITLES[experiment] ?? experiment);
}

/**
 * Formats a value that `record` derived from its observations, with their marks.
 * @param {Entry} record
 * @param {string|number} value
 * @param {boolean} [isNoisy]
 * @returns {string}
 */
function markCacheValue(record, value, isNoisy = false) {
    return marked(String(value), {...marksOf(record, record), noisy: isNoisy});
}

/**
 * @param {Entry} record
 * @param {Record<string, any>} inference `record`, or one of its groups of leader sets
 * @returns {string}
 */
function formatPolicyVerdict(record, {verdict, policy}) {
    if (verdict === 'identified')
        return markCacheValue(record, policy);
    return verdict === 'none' ? 'none of these policies'
        : verdict === 'duel'  ? 'set duelling'
                              : verdict;
}

/**
 * @param {Entry} record
 * @param {Record<string, any>} inference
 * @returns {string}
 */
function formatPolicyEvidence(record, {fresh, predicted, policy, closest, equivalent}) {
    const subject = policy ? 'It' : `The closest candidate${closest ? `, ${closest},` : ''}`;
    const total = fresh > 0 && counted(fresh, 'fresh sequence');
    return spaced(total && `${subject} predicted ${markCacheValue(record, predicted)} of ${total}.`,
        equivalent?.length > 0 && `No sequence distinguished it from ${equivalent.join(', ')}.`);
}

/**
 * @param {Entry} record
 * @returns {Child[]}
 */
function renderSetDuel(record) {
    const {tested, followers, reason, leaders = []} = record.duel ?? {};
    if (leaders.length === 0) {
        return notes(reason ? `- set duelling: ${reason}`
                            : tested > 0 && `No set duelling in ${counted(tested, 'tested set')}.`);
    }
    const rows = listed(leaders).map(
        group => [`leader sets ${group.sets}`,
            spaced(`${formatPolicyVerdict(record, group)}.`, formatPolicyEvidence(record, group))]);
    return [facts([...rows, ['follower sets', `${followers} of ${tested} tested`]])];
}

/**
 * @param {Entry} record
 * @returns {Child[]}
 */
function renderCachePolicy(record) {
    const bars = listed(record.candidates).map(({policy, agreement}) => {
        return {
            label: policy,
            value: agreement,
            text: markCacheValue(record, percentText(agreement))
        };
    });
    return [
        make(record.verdict === 'undecided' ? 'p.verdict.muted' : 'p.verdict',
            formatPolicyVerdict(record, record)),
        make('p.muted', formatPolicyEvidence(record, record)),
        ...renderSetDuel(record),
        bars.length > 0 && make('h4', 'Observed accesses that each candidate predicts'),
        bars.length > 0 && renderBarList(bars, 1),
    ];
}

/**
 * @param {Entry} record
 * @returns {Child[]}
 */
function renderCacheSequence(record) {
    /** @type {(counts: Record<string, any>) => string} */
    const formatCounts = ({hits, misses, noisy}) =>
        `${markCacheValue(record, hits, noisy)} ${hits === 1 ? 'hit' : 'hits'}, ` +
        `${markCacheValue(record, misses, noisy)} ${misses === 1 ? 'miss' : 'misses'}`;
    const bars = listed(record.accesses).map(access => {
        const value = access.hits / (access.hits + access.misses);
        return {label: `${access.position}: ${access.block}?`, value, text: formatCounts(access)};
    });
    return [
        isNumber(record.hits) &&
            make('p.verdict', formatCounts({...record, noisy: record.status === 'noisy'})),
        make('p', make('code', record.sequence), make('span.muted', ` in sets ${record.sets}`)),
        bars.length > 0 && make('h4', 'Sets in which each access hits'),
        bars.length > 0 && renderBarList(bars, 1),
    ];
}

/**
 * @param {Entry} record
 * @returns {HTMLElement}
 */
function renderAgeGraph(record) {
    const marks = {...marksOf(record, record), noisy: false}, {sequence, blocks} = record.age_graph;
    /** @type {[string, Point[]][]} */
    const curves =
        listed(blocks).map(({block, hit_rates}) => [block, listed(hit_rates).map((y, x) => {
            const tip = () => `${marked(percentText(y), marks)} after ${counted(x, 'fresh block')}`;
            return {x, y, marks, tip};
        })]);
    const graph = renderCurvePages(curves, page => {
        const datasets = page.map(([block, points], i) => curveDataset(block, points, i));
        const x = {...axis('fresh blocks', {}), min: 0, max: page[0][1].length - 1};
        Object.assign(x.ticks, {precision: 0});
        const format = (/** @type {number} */ rate) => `${Math.round(100 * rate)}%`;
        const y = {...axis('hit rate', {marks, format}), min: 0, max: 1};
        Object.assign(y.ticks, {stepSize: 0.25});
        return chart(`Age graph of ${record.name}`, {datasets, x, y});
    });
    return make('div', make('h4', 'Age graph after ', make('code', sequence)), graph);
}

/**
 * @param {Entry} record
 * @returns {Child[]}
 */
function renderCacheAnswer(record) {
    if (record.verdict)
        return renderCachePolicy(record);
    if (record.sequence)
        return renderCacheSequence(record);
    const ways = record.experiment === 'ways' && isNumber(record.ways) &&
        markCacheValue(record, record.ways, record.status === 'noisy');
    return ways ? [make('p.verdict', `${ways} ways`)] : [];
}

/**
 * @param {View} view
 * @param {Entry} record
 * @returns {HTMLElement}
 */
function renderCacheCard(view, record) {
    const {ways, set_count, trials, disturbed, status, message} = record;
    const geometry = joined(ways && counted(ways, 'way'), set_count && counted(set_count, 'set'));
    const method = joined(trials && counted(trials, 'trial'),
        disturbed && `${disturbed.toLocaleString('en')} disturbed`,
        record.event && `counted with ${record.event}`,
        marksText({...marksOf(record, record), noisy: false}),
        record.eviction_sets && `eviction sets by ${record.eviction_sets}`);
    const answer = renderCacheAnswer(record);
    return card(getCacheTitle(record), joined(geometry, view.where(record)),
        status !== 'ok' && showStatus(status), message && make('p.notice', message),
        make('div.grid', answer.length > 0 && make('div', answer),
            record.age_graph?.blocks?.length > 0 && renderAgeGraph(record)),
        notes(method));
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function createCacheSection(view) {
    const records = view.all('cache');
    if (records.length === 0)
        return null;
    const text = (/** @type {Entry} */ record) =>
        spaced(getCacheTitle(record), view.where(record), record.policy, record.sequence);
    const options = {noun: 'experiment', size: 6, text, kind: 'stack'};
    return {title: 'Cache', body: [gallery(records, options, one => renderCacheCard(view, one))]};
}
