// SPDX-License-Identifier: MIT
// The heading and the tables. Names come from models, so they reach the page only as text.
'use strict';

const byId = (id) => document.getElementById(id);
const summary = JSON.parse(byId('summary-data').textContent);

function append(parent, tag, text = '') {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    return element;
}

function sum(rows, field) { return rows.reduce((total, row) => total + row[field], 0); }

function duration(ns) {
    const [size, unit] =
        [[1e9, 's'], [1e6, 'ms'], [1e3, '\u00b5s']].find(([least]) => ns >= least) ?? [1, 'ns'];
    return `${Number((ns / size).toPrecision(4))} ${unit}`;
}

const palette = [
    '#7fb2e5', '#f2b36b', '#8fd19e', '#e897a8', '#b9a3e3', '#7fd0cf', '#d9cf73', '#c9a58d',
    '#a8b8f0', '#b5d67a'
];
const kernelRanks = new Map(summary.kernels.map((row, rank) => [row.name, rank]));

function kernelColour(name) { return palette[kernelRanks.get(name)] ?? '#c3cad4'; }

function showHeading() {
    byId('command').textContent = summary.command.join(' ');
    summary.warnings.forEach((text) => append(byId('warnings'), 'p', text));
    const totals = [
        ['in kernels', duration(sum(summary.kernels, 'time_ns'))],
        ['launches', sum(summary.kernels, 'count')],
        ['tensor operations', `${(sum(summary.kernels, 'operations') / 1e9).toFixed(2)} G`],
        ['in copies', duration(sum(summary.copies, 'time_ns'))],
        ['copied', `${(sum(summary.copies, 'bytes') / 1e6).toFixed(1)} MB`],
    ];
    for (const [title, value] of totals) {
        const box = append(byId('totals'), 'div');
        append(box, 'b', value);
        box.append(title);
    }
}

function showTable(title, rows, columnCount) {
    if (rows.length === 0)
        return;
    const total = sum(rows, 'time_ns');
    const columns = [
        ['Name', (row) => row.name],
        ['Time ms', (row) => row.time_ns / 1e6, 3],
        ['Share %', (row) => 100 * row.time_ns / total, 1],
        ['Count', (row) => row.count, 0],
        ['Mean \u00b5s', (row) => row.time_ns / row.count / 1e3, 1],
        ['MB', (row) => row.bytes / 1e6, 2],
        ['GB/s', (row) => row.bytes / row.time_ns, 1],
        ['Gop', (row) => row.operations / 1e9, 3],
        ['Gop/s', (row) => row.operations / row.time_ns, 1],
        ['Tile use %', (row) => 100 * row.tile_use, 0],
    ].slice(0, columnCount);

    append(byId('tables'), 'h2', title);
    const frame = append(byId('tables'), 'div');
    frame.className = 'scroll';
    const table = append(frame, 'table');
    const headings = append(append(table, 'thead'), 'tr');
    const body = append(table, 'tbody');
    const fill = (ordered) => {
        body.replaceChildren();
        for (const row of ordered) {
            const line = append(body, 'tr');
            line.title = (row.kernels ?? []).join(', ');
            for (const [, value, digits] of columns)
                append(
                    line, 'td',
                    digits === undefined ? value(row) : (value(row) || 0).toFixed(digits));
        }
    };
    for (const [heading, value, digits] of columns) {
        const byText = (a, b) => value(a).localeCompare(value(b));
        const byNumber = (a, b) => value(b) - value(a);
        append(headings, 'th', heading).onclick = () =>
            fill([...rows].sort(digits === undefined ? byText : byNumber));
    }
    fill(rows);
}

showHeading();
showTable('Kernels', summary.kernels, 10);
showTable('Graph nodes and ranges', summary.nodes, 10);
showTable('Copy engine', summary.copies, 7);
showTable('API calls', summary.calls, 5);
