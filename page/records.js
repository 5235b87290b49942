// Reads the records that follow this program in the page, and says what each one is of.

/** @returns {Run[]} */
function readRuns() {
    /** @type {Run[]} */
    const runs = [];
    const start = (machine = {}) =>
        runs[runs.push({number: runs.length + 1, machine, entries: [], unreadable: 0}) - 1];
    const current = () =>
        runs.length > 0 && !runs[runs.length - 1].end ? runs[runs.length - 1] : start();
    for (const block of readRecordBlocks()) {
        for (const line of block.split('\n')) {
            const entry = line.trim() ? parseRecord(line) : {};
            if (!entry) {
                current().unreadable++;
            } else if (entry.type === 'machine' || entry.type === 'comparison') {
                start(entry);
            } else if (entry.type === 'end' || entry.type === 'tally') {
                current().end = entry;
            } else if (entry.type) {
                if (entry.type === 'advice')
                    entry.suggested = entry.run;
                entry.run = current();
                entry.run.entries.push(entry);
            }
        }
    }
    return runs;
}

/** @param {string} line */
function parseRecord(line) {
    try {
        return JSON.parse(line);
    } catch {
        return null;
    }
}

/**
 * @template T, K
 * @param {T[]} items
 * @param {(item: T) => K} keyOf
 * @returns {Map<K, T[]>} in the order of each key's first item
 */
function groupBy(items, keyOf) {
    const groups = new Map();
    for (const item of items) {
        const key = keyOf(item);
        (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
    }
    return groups;
}

/**
 * The keys that any of the records has in one of its fields.
 * @param {Entry[]} entries
 * @param {string} field
 */
function keysIn(entries, field) {
    /** @type {Set<string>} */
    const keys = new Set();
    for (const entry of entries)
        for (const key in entry[field])
            keys.add(key);
    return [...keys];
}

/**
 * @param {Run[]} runs
 * @returns {View}
 */
function makeView(runs) {
    const byType = groupBy(runs.flatMap(run => run.entries), entry => entry.type);
    const where = (/** @type {Entry} */ entry) =>
        joined(runs.length > 1 && `run ${entry.run.number}`,
            (hasCores(entry.run) || hasCpuGroup(entry)) && coreName(entry));
    return {runs, all: type => byType.get(type) ?? [], where};
}

/**
 * @param {any[]|undefined} field of a record, which may lack it
 * @returns {any[]}
 */
function listed(field) {
    return field ?? [];
}

/** @param {unknown[]} parts of which the empty are left out */
function joined(...parts) {
    return parts.filter(Boolean).join(', ');
}

/** @param {unknown[]} parts of which the empty are left out */
function spaced(...parts) {
    return parts.filter(Boolean).join(' ');
}

/** @param {Run} run */
function hasCores(run) {
    return run.machine.cpus?.length > 1;
}

/** @param {Entry} entry */
function coreLabel({total, cpu, site, cpus}) {
    const letter = site?.type === 'performance' ? ' P' : site?.type === 'efficiency' ? ' E' : '';
    return spaced(total ? 'total' : `${cpu}${letter}`, cpus && `of ${formatCpuGroup(cpus)}`);
}

/** @param {Entry} entry */
function coreName(entry) {
    return entry.total ? coreLabel(entry) : `cpu ${coreLabel(entry)}`;
}

/**
 * @param {Record<string, any>} entry
 * @param {(name: string) => boolean} [wanted]
 */
function paramsText(entry, wanted = () => true) {
    const names = Object.keys(entry.params ?? {}).filter(wanted);
    return names.map(name => `${name}=${sizeText(entry.params[name])}`).join(' ');
}

/** @param {Entry} entry */
function companyText(entry) {
    const other = entry.with;
    if (!other)
        return '';
    return other.pair ? `with cpu ${other.cpus}` : `with ${fullName(other)} on cpu ${other.cpus}`;
}

/** @param {Record<string, any>} entry */
function fullName(entry) {
    return spaced(entry.kernel, paramsText(entry), entry.variant && `[${entry.variant}]`);
}

/**
 * All that tells a record from the others of its type.
 * @param {View} view
 * @param {Entry} entry
 */
function identity(view, entry) {
    return joined(fullName(entry), view.where(entry), companyText(entry));
}

/** @param {Run} run */
function brandOf(run) {
    if (run.machine.type === 'comparison')
        return 'A comparison';
    return run.machine.cpu?.brand || run.machine.cpu?.vendor || 'An unknown machine';
}

/** @param {Run} run */
function runName(run) {
    return [brandOf(run), run.machine.target].filter(Boolean).join(' on ');
}

/**
 * What was measured, in a few words.
 * @param {Run} run
 */
function runSubject({entries}) {
    const types = new Set(entries.map(entry => entry.type));
    const kernels = [...new Set(entries.map(entry => entry.kernel))].filter(Boolean);
    if (types.has('instruction') || types.has('scan'))
        return types.has('scan') ? 'a scan' : 'instructions';
    if (entries.some(entry => entry.summarised))
        return 'a portrait';
    if (entries.length > 0 && entries.every(entry => entry.type === 'cache'))
        return 'cache experiments';
    const mode = ['profile', 'trace'].find(type => types.has(type));
    const first = kernels[0]?.length > 40 ? `…${kernels[0].slice(-40)}` : kernels[0];
    return spaced(mode && `a ${mode} of`, first,
        kernels.length > 1 && `and ${kernels.length - 1} more`);
}

/** @param {Run} run */
function runLabel(run) {
    return `Run ${run.number}: ${joined(runName(run), runSubject(run))}`;
}
