// Labels for CPU groups, hypervisors, curves and figures.

/** The names of hypervisors, by their signatures in CPUID leaf 0x40000000. */
const HYPERVISOR_NAMES = new Map([
    ['KVMKVMKVM', 'KVM'],
    ['TCGTCGTCGTCG', 'QEMU TCG'],
    ['Microsoft Hv', 'Hyper-V'],
    ['VMwareVMware', 'VMware'],
    ['XenVMMXenVMM', 'Xen'],
    ['VBoxVBoxVBox', 'VirtualBox'],
]);

/**
 * @param {{hypervisor?: string}|undefined} cpu of a machine record
 * @returns {string} empty if there is no hypervisor
 */
function formatHypervisor(cpu) {
    const signature = cpu?.hypervisor;
    if (!signature || signature === 'none')
        return '';
    return `hypervisor ${HYPERVISOR_NAMES.get(signature) ?? signature}`;
}

/**
 * @param {Record<string, unknown>|undefined} state of a machine record
 * @returns {string} the speculation controls that are on, and the values of --msr
 */
function formatOverrides(state = {}) {
    const controls = ['ssbd', 'psfd', 'stibp'].filter(name => state[name] === 'on');
    return joined(...controls.map(name => `${name.toUpperCase()} on`),
        state.msrs && `MSRs ${state.msrs}`);
}

/**
 * Formats CPU numbers in the syntax of --cpus, such as 0-3,8.
 * @param {number[]} cpus
 * @returns {string}
 */
function formatCpuList(cpus) {
    /** @type {number[][]} */
    const ranges = [];
    for (const cpu of cpus.toSorted((a, b) => a - b)) {
        const last = ranges.at(-1);
        if (last && last[1] === cpu - 1)
            last[1] = cpu;
        else
            ranges.push([cpu, cpu]);
    }
    return ranges.map(([first, last]) => first === last ? first : `${first}-${last}`).join(',');
}

/**
 * @param {number[]} cpus
 * @returns {string} such as "cpu 0" or "cpus 0-3"
 */
function formatCpuGroup(cpus) {
    return `${cpus.length === 1 ? 'cpu' : 'cpus'} ${formatCpuList(cpus)}`;
}

/**
 * Returns true if `entry` was measured on CPUs that its kernel chose, so that its label needs them
 * even in a job for one CPU.
 * @param {Entry} entry
 * @returns {boolean}
 */
function hasCpuGroup(entry) {
    return Boolean(entry.cpus || entry.with?.pair);
}

/**
 * Returns false if no point of a Chart.js dataset has a value, as for a skipped kernel.
 * @param {{data: {y: number}[]}} dataset
 * @returns {boolean}
 */
function hasMeasuredPoints(dataset) {
    return dataset.data.some(point => Number.isFinite(point.y));
}

/**
 * Returns the style of a figure whose `text`, such as a policy's name, replaces its value and unit.
 * @param {Entry} figure
 * @returns {ReturnType<typeof figureStyle>}
 */
function getTextFigureStyle(figure) {
    return {unit: '', format: () => figure.text, lastDigit: Infinity};
}
