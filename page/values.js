// Numbers, with the marks that the terminal's table gives them. Only a plain number was counted.

/**
 * @param {Entry} entry
 * @param {Quantity} quantity
 * @param {string} [event] an emulator runs the same instructions as a real CPU
 * @returns {Marks}
 */
function marksOf(entry, quantity, event = '') {
    const emulated = quantity.source === 'emulated' || entry.emulated || entry.run.machine.emulated;
    return {
        estimate: quantity.source === 'estimate',
        emulated: Boolean(emulated) && event.toLowerCase() !== 'instructions',
        noisy: Boolean(quantity.noisy),
    };
}

/**
 * The marks of something that stands for several numbers, such as an axis.
 * @param {Marks[]} all
 * @returns {Marks}
 */
function sharedMarks(all) {
    return {
        estimate: all.some(marks => marks.estimate),
        emulated: all.some(marks => marks.emulated),
        noisy: all.length > 0 && all.every(marks => marks.noisy),
    };
}

/**
 * @param {string} text
 * @param {Marks} marks
 */
function marked(text, marks) {
    const inner = (marks.estimate ? '~' : '') + text + (marks.noisy ? '?' : '');
    return marks.emulated ? `(${inner})` : inner;
}

/** @param {Marks} marks */
function marksText(marks) {
    return joined(marks.estimate && 'estimated from the clock', marks.emulated && 'emulated',
        marks.noisy && 'noisy');
}

/**
 * @param {unknown} value
 * @returns {value is number}
 */
function isNumber(value) {
    return typeof value === 'number';
}

/** @param {number} value */
function fixedText(value) {
    const size = Math.abs(value);
    return (size < 0.005 ? 0 : value).toFixed(size >= 1e5 ? 0 : 2);
}

/**
 * A cost per byte is often a small fraction of a cycle.
 * @param {number} value
 */
function fineText(value) {
    return Math.abs(value) < 1 ? value.toFixed(4) : fixedText(value);
}

/**
 * Misses and walks are often a small fraction of a copy.
 * @param {number} value
 */
function rateText(value) {
    return Math.abs(value) < 0.1 && Math.abs(value) >= 0.00005 ? value.toFixed(4)
                                                               : fixedText(value);
}

/**
 * With no K or M, which stand for powers of two here.
 * @param {number} value
 */
function shortText(value) {
    const notation = Math.abs(value) < 1e7 ? 'standard' : 'scientific';
    return value.toLocaleString('en', {maximumSignificantDigits: 7, notation}).toLowerCase();
}

/** @param {number} share */
function percentText(share) {
    return `${(100 * share).toFixed(1)}%`;
}

/**
 * As users write it: 48K, 2M or 100.
 * @param {number} size
 */
function sizeText(size) {
    if (!isNumber(size))
        return String(size);
    let unit = 0;
    for (; size !== 0 && size % 1024 === 0 && unit < 3; unit++)
        size /= 1024;
    return size + ['', 'K', 'M', 'G'][unit];
}

/** @param {number} size */
function bytesText(size) {
    let unit = 0;
    for (; Math.abs(size) >= 1024 && unit < 3; unit++)
        size /= 1024;
    return `${Number(size.toFixed(2))} ${['B', 'KiB', 'MiB', 'GiB'][unit]}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
    return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * A quantity with its marks, or a dash. Pointing at it says what they mean.
 * @param {Entry} entry
 * @param {Quantity|undefined} quantity
 * @param {{event?: string, field?: keyof Quantity, format?: (value: number) => string}} [how]
 */
function showValue(entry, quantity, {event = '', field = 'value', format = fixedText} = {}) {
    if (!quantity)
        return null;
    const value = quantity[field];
    if (!isNumber(value))
        return tag(make('span.value.missing', '-'), {title: quantity.reason ?? 'not measured'});
    const marks = marksOf(entry, quantity, event);
    const element = make('span.value', marked(format(value), marks));
    element.classList.toggle('noisy', marks.noisy);
    element.classList.toggle('emulated', marks.emulated);
    const within = field === 'value' && quantity.uncertainty;
    const title = joined(marksText(marks), within && `± ${shortText(within)}`);
    return title ? tag(element, {title}) : element;
}

/**
 * @param {string} status
 * @param {string} [label]
 */
function showStatus(status, label = status) {
    const kind = status === 'ok' ? 'plain'
        : status === 'noisy'     ? 'warn'
        : status === 'skipped'   ? 'off'
                                 : 'bad';
    return make(`span.badge.${kind}`, label);
}

/**
 * The least and the greatest, for more values than a call can take.
 * @param {number[]} values
 */
function extent(values) {
    return [
        values.reduce((a, b) => Math.min(a, b), Infinity),
        values.reduce((a, b) => Math.max(a, b), -Infinity),
    ];
}

/** @param {number} share */
function clamped(share) {
    return Math.min(Math.max(share, 0), 1);
}

/**
 * The unit and the digits that the terminal's summary gives a value of this figure.
 * @param {Entry} figure
 * @param {number} value
 */
function figureStyle(figure, value) {
    const bytes = figure.unit === 'byte', truth = figure.unit === 'yes/no';
    const power = !bytes ? 0 : value >= 2 ** 21 ? 2 : value >= 2 ** 10 ? 1 : 0;
    const scale = 1024 ** power, size = Math.abs(value / scale);
    const whole = (bytes || 'step' in figure) && Number.isInteger(size);
    const places = whole || size >= 100 ? 0 : size >= 10 ? 1 : 2;
    return {
        unit: bytes ? ['bytes', 'KiB', 'MiB'][power]
            : truth ? ''
                    : figure.unit,
        format: (/** @type {number} */ number) =>
            truth ? (number ? 'yes' : 'no') : (number / scale).toFixed(places),
        lastDigit: truth ? Infinity : scale / 10 ** places,
    };
}

/**
 * Half of Wilson's 95% interval, as a share, and its distance from the share itself.
 * @param {number} samples
 * @param {number} all
 */
function samplingError(samples, all) {
    const z = 1.96, share = samples / all, centre = (samples + z * z / 2) / (all + z * z);
    const half = z * Math.sqrt(samples * (1 - share) + z * z / 4) / (all + z * z);
    return half + Math.abs(centre - share);
}
