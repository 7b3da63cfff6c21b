// SPDX-License-Identifier: MIT
// Operations a second against operations a byte, both on logarithmic axes.

function draw(parent, tag, attributes, text = '') {
    const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes))
        element.setAttribute(name, value);
    element.textContent = text;
    return element;
}

// Covers the values with whole powers of ten.
function logAxis(values, from, to) {
    const low = Math.floor(Math.log10(values.reduce((a, b) => Math.min(a, b)) / 1.3));
    const high = Math.ceil(Math.log10(values.reduce((a, b) => Math.max(a, b)) * 1.3));
    return {
        ticks: Array.from({length: high - low + 1}, (_, step) => Number(`1e${low + step}`)),
        at: (value) => from + (Math.log10(value) - low) / (high - low) * (to - from),
    };
}

function showRoofline() {
    const plot = byId('roofline');
    const counted = (rows) => rows.filter((row) => row.operations > 0 && row.bytes > 0);
    const nodes = counted(summary.nodes);
    const rows = nodes.length > 0 ? nodes : counted(summary.kernels);
    if (rows.length === 0) {
        byId('roofline-note').textContent = 'No kernel did arithmetic with tensor instructions.';
        plot.remove();
        return;
    }
    byId('roofline-note').textContent =
        `Each point is a ${nodes.length > 0 ? 'node' : 'kernel'}, ` +
        'and its area is its time. Bytes are all that tensor instructions touch, in caches too, so ' +
        `a point can lie above the slope. The roofs were ${summary.roofs ? '' : 'not '}measured.`;

    const slope = summary.roofs?.bytes_per_ns;
    const roofs = Object.entries(summary.roofs?.operations_per_ns ?? {});
    const intensity = (row) => row.operations / row.bytes;
    const rate = (row) => row.operations / row.time_ns;
    const [left, right, top, bottom] = [64, 800, 12, 396];
    const x =
        logAxis([...rows.map(intensity), ...roofs.map(([, peak]) => peak / slope)], left, right);
    const y = logAxis([...rows.map(rate), ...roofs.map(([, peak]) => peak)], bottom, top);

    const line = (x1, y1, x2, y2, stroke) => draw(plot, 'line', {x1, y1, x2, y2, stroke});
    const label = (text, across, down, anchor) =>
        draw(plot, 'text', {'x': across, 'y': down, 'text-anchor': anchor}, text);
    for (const tick of x.ticks) {
        line(x.at(tick), top, x.at(tick), bottom, '#e0e5ec');
        label(tick, x.at(tick), bottom + 16, 'middle');
    }
    for (const tick of y.ticks) {
        line(left, y.at(tick), right, y.at(tick), '#e0e5ec');
        label(tick, left - 6, y.at(tick) + 4, 'end');
    }
    label('operations per byte', (left + right) / 2, bottom + 36, 'middle');
    label('Gop/s', -(top + bottom) / 2, 14, 'middle').setAttribute('transform', 'rotate(-90)');

    const start = Math.max(x.ticks[0], y.ticks[0] / slope);
    let lowestFree = bottom;
    for (const [type, peak] of roofs.sort((a, b) => a[1] - b[1])) {
        line(x.at(start), y.at(start * slope), x.at(peak / slope), y.at(peak), '#1d2530');
        line(x.at(peak / slope), y.at(peak), right, y.at(peak), '#1d2530');
        lowestFree = Math.min(lowestFree - 14, y.at(peak) + 4);
        label(`${type}: ${peak.toPrecision(3) * 1} Gop/s`, right + 8, lowestFree, 'start');
    }
    if (roofs.length > 0)
        label(`${slope.toFixed(1)} GB/s`, x.at(start) + 30, y.at(start * slope) - 34, 'middle');

    // A node has the colour of its longest-running kernel.
    const rank = (name) => kernelRanks.get(name) ?? Infinity;
    const kernelOf = (row) => [...(row.kernels ?? [row.name])].sort((a, b) => rank(a) - rank(b))[0];
    const dot = (cx, cy, r, name) => draw(
        plot, 'circle',
        {cx, cy, r, 'fill': kernelColour(name), 'fill-opacity': 0.8, 'stroke': '#44505f'});
    for (const row of rows) {
        const radius = Math.max(2.5, 13 * Math.sqrt(row.time_ns / rows[0].time_ns));
        draw(
            dot(x.at(intensity(row)), y.at(rate(row)), radius, kernelOf(row)), 'title', {},
            `${row.name}\n${rate(row).toFixed(1)} Gop/s, ${duration(row.time_ns)}`);
    }
    [...new Set(rows.map(kernelOf))].slice(0, palette.length).reverse().forEach((name, place) => {
        dot(right + 14, bottom - 6 - 18 * place, 5, name);
        label(name, right + 26, bottom - 2 - 18 * place, 'start');
    });
}

showRoofline();
