// The instruction table. A row opens to show each of its figures, with the command that repeats it.

/**
 * @typedef {object} Code
 * @property {string} [asm]
 * @property {string} [init]
 * @property {number} [copies] of the form in it
 * @property {number} [bridges] the cycles that its other instructions take
 */

/**
 * @typedef {object} Path
 * @property {string} [from]
 * @property {string} [to]
 * @property {string} [bound] present if the value is only an upper bound
 * @property {number} [high] where the time depends on the data
 * @property {Code} [high_code]
 * @typedef {Quantity & Code & Path} Timing
 */

/**
 * The two ends of a range over timings, and over the data that each depends on.
 * @param {Timing[]} timings
 * @returns {Timing[]} one if they are alike or none has a value
 */
function endsOf(timings) {
    const known = timings.filter(timing => isNumber(timing.value));
    const all = known.flatMap(one => isNumber(one.high) ? [one, {...one, value: one.high}] : one);
    if (all.length === 0)
        return timings.slice(0, 1);
    all.sort((a, b) => Number(a.value) - Number(b.value));
    const low = all[0], high = all[all.length - 1];
    if (Number(high.value) - Number(low.value) > 0.02 * Number(high.value))
        return [low, high];
    return [{...high, noisy: all.some(timing => timing.noisy)}];
}

/**
 * @param {Entry} form
 * @param {Timing[]} timings
 */
function showTimings(form, timings) {
    return endsOf(timings).flatMap(
        (end, i) => [i > 0 && ' to ', end.bound && '≤ ', showValue(form, end)]);
}

/**
 * @param {string} title
 * @param {(form: Entry) => Timing[]} timingsOf
 * @returns {Column<Entry>}
 */
function timingColumn(title, timingsOf) {
    return column(title, 'number', form => showTimings(form, timingsOf(form)),
        form => endsOf(timingsOf(form)).pop()?.value);
}

/** @param {Entry} form */
function portsText(form) {
    const marks = marksOf(form, form.uops ?? {});
    const used = Object.entries(form.ports ?? {}).filter(([, uops]) => uops >= 0.005);
    return joined(...used.map(([port, uops]) => `${port} ${marked(fixedText(uops), marks)}`));
}

/** @param {Code} code */
function showCode({asm, init, copies = 1, bridges}) {
    if (!asm)
        return [];
    const command = spaced('barecount run -a', shellWord(asm), init && `--init ${shellWord(init)}`);
    const steps = [
        bridges && `subtract ${fixedText(bridges)} for the other instructions`,
        copies > 1 && `divide by ${copies}`
    ];
    const sum = steps.filter(Boolean).join(', then ');
    return [copyable(command), sum && make('small', `From its cycles, ${sum}.`)];
}

/**
 * @param {Entry} form
 * @param {string} name
 * @param {Timing} timing
 */
function timingDetail(form, name, timing) {
    const unit = timing.reason ?? joined('cycles', timing.bound && 'an upper bound');
    const heading = make('p', make('strong', name), ' ', showTimings(form, [timing]), ' ',
        make('span.muted', unit));
    return make('div', heading, showCode(timing), showCode(timing.high_code ?? {}));
}

/** @param {Entry} form */
function formDetail(form) {
    const counts = Object.entries(form.counts ?? {}).map(([event,
        count]) => [event, showValue(form, count, {event})]);
    return [
        form.message && make('p.notice', `${form.status}: ${form.message}`),
        ...listed(form.latency)
            .map(path => timingDetail(form, `latency, ${path.from} → ${path.to}`, path)),
        form.throughput && timingDetail(form, 'throughput', form.throughput),
        counts.length > 0 && facts(counts),
    ];
}

/** @param {Entry} form */
function showFormStatus(form) {
    return [showStatus(form.status), ' ', !form.throughput && form.message];
}

/**
 * @param {View} view
 * @returns {Section|null}
 */
function instructionsSection(view) {
    const all = view.all('instruction');
    if (all.length === 0)
        return null;
    const forms = [...all.filter(form => form.throughput), ...all.filter(form => !form.throughput)];
    const hasUops = forms.some(form => isNumber(form.uops?.value));
    /** @type {(Column<Entry>|false)[]} */
    const columns = [
        column('form', 'code', form => form.form),
        ...placeColumns(view, (/** @type {Entry} */ form) => form),
        column('extension', 'text', form => form.extension),
        timingColumn('latency', form => listed(form.latency)),
        timingColumn('throughput', form => form.throughput ? [form.throughput] : []),
        hasUops &&
            column('uops', 'number', form => showValue(form, form.uops), form => form.uops?.value),
        hasUops && column('ports', 'prose', portsText),
        column('status', 'prose', showFormStatus, form => form.status),
    ];
    const text = (/** @type {Entry} */ form) => spaced(form.form, form.extension, form.status);
    const search = getFormSearchOptions(forms);
    const list = table(forms, columns, {noun: 'form', size: 50, text, search, detail: formDetail});
    const about = spaced(
        'Cycles for each instruction. Latency is the range over its paths from input to output;',
        '≤ is an upper bound. Open a row for each path, and the command that repeats it.');
    const reason = !hasUops && forms[0].uops?.reason;
    return {
        title: 'Instructions',
        about,
        body: [list, ...notes(reason && `- uops and ports: ${reason}`)]
    };
}
