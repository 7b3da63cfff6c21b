// SPDX-License-Identifier: MIT
// The timeline, on a canvas. Times are nanoseconds from the first slice.

const margin = 170;
const laneHeight = 19;
const rulerHeight = 22;
const kindColours = {
    call: '#cfd8e3',
    range: '#dfe9cf',
    driver: '#e8c468',
    firmware: '#aab4c8',
    copy: '#6cc3b0',
};

class Timeline {
    constructor(canvas, data) {
        this.canvas = canvas;
        this.tracks = data.tracks;
        this.height = rulerHeight;
        this.tracks.forEach((track, index) => {
            track.opensGroup = track.group !== this.tracks[index - 1]?.group;
            track.top = this.height + (track.opensGroup ? laneHeight + 4 : 0);
            this.height = track.top + track.lanes * laneHeight + 4;
        });
        this.slices = data.slices.map((columns) => {
            const [track, lane, start, length, kind, title, name, parent] = columns;
            const [blocks, operations, bytes, preemptions, status] = columns.slice(8);
            return {
                start,
                length,
                kind,
                parent,
                status,
                top: this.tracks[track].top + lane * laneHeight,
                title: data.strings[title],
                name: data.strings[name],
                counts: {blocks, operations, bytes, preemptions},
                children: [],
            };
        });
        for (const slice of this.slices) {
            slice.parent = this.slices[slice.parent];
            slice.parent?.children.push(slice);
        }
        this.end = this.slices.reduce((end, slice) => Math.max(end, slice.start + slice.length), 1);
        this.listen();
    }

    get width() { return this.canvas.clientWidth - margin; }

    across(time) { return margin + (time - this.from) / this.span * this.width; }

    show(from, span) {
        this.span = Math.min(Math.max(span, 200), 1.1 * this.end + 200);
        this.from = Math.min(Math.max(from, -this.span / 20), this.end - this.span / 2);
        this.paint();
    }

    showAll() { this.show(-this.end / 50, 1.04 * this.end); }

    // Of the jobs with the most commands, the last: it has the warmest caches.
    showLargestJob() {
        const larger = (best, job) => job.children.length >= best.children.length ? job : best;
        const jobs = this.slices.filter((slice) => slice.kind === 'firmware');
        if (jobs.length === 0)
            return this.showAll();
        const job = jobs.reduce(larger);
        const from = job.parent?.parent?.start ?? job.start;
        const span = job.start + job.length - from;
        this.select(job.children[0]?.children[0] ?? job);
        this.show(from - span / 20, 1.1 * span);
    }

    select(slice) {
        this.selected = slice;
        if (!slice) {
            byId('selection').textContent = '';
            return;
        }
        const counts = Object.entries(slice.counts).filter(([, count]) => count > 0);
        const facts = [
            slice.kind + (slice.name === slice.title ? '' : ` ${slice.name}`),
            `${duration(slice.length)} at ${duration(slice.start)}`,
            ...counts.map(([name, count]) => `${name}: ${count.toLocaleString('en')}`),
            slice.status,
        ];
        byId('selection').textContent = `${slice.title}\n${facts.filter(Boolean).join('; ')}`;
    }

    sliceAt(x, y) {
        return this.slices.findLast(
            (slice) => y >= slice.top && y < slice.top + laneHeight &&
                x >= this.across(slice.start) - 2 &&
                x <= this.across(slice.start + slice.length) + 2);
    }

    listen() {
        let drag = null;
        this.canvas.onwheel = (event) => {
            if (event.offsetX < margin)
                return;
            event.preventDefault();
            const share = (event.offsetX - margin) / this.width;
            const span = Math.max(200, this.span * 1.25 ** Math.sign(event.deltaY));
            this.show(this.from + share * (this.span - span), span);
        };
        this.canvas.onpointerdown = (event) => {
            drag = {x: event.offsetX, from: this.from};
            this.canvas.setPointerCapture(event.pointerId);
        };
        this.canvas.onpointermove = (event) => {
            if (drag)
                this.show(drag.from - (event.offsetX - drag.x) / this.width * this.span, this.span);
        };
        this.canvas.onpointerup = (event) => {
            if (drag && Math.abs(event.offsetX - drag.x) < 3)
                this.select(this.sliceAt(event.offsetX, event.offsetY));
            drag = null;
            this.paint();
        };
        this.canvas.onpointercancel = () => drag = null;
        window.onresize = () => this.paint();
    }

    paint() {
        this.canvas.style.height = `${this.height}px`;
        this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
        this.canvas.height = this.height * devicePixelRatio;
        const pen = this.canvas.getContext('2d');
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.textBaseline = 'middle';
        this.paintTracks(pen);
        pen.beginPath();
        pen.rect(margin, 0, this.width, this.height);
        pen.clip();
        this.paintRuler(pen);
        this.paintSlices(pen);
        if (this.selected)
            this.paintArrows(pen, this.selected);
    }

    paintTracks(pen) {
        for (const track of this.tracks) {
            if (track.opensGroup) {
                pen.fillStyle = '#f2f5f9';
                pen.fillRect(0, track.top - laneHeight - 3, margin + this.width, laneHeight);
                pen.fillStyle = '#1d2530';
                pen.font = 'bold 12px sans-serif';
                pen.fillText(track.group, 6, track.top - laneHeight / 2 - 2);
            }
            pen.fillStyle = '#1d2530';
            pen.font = '12px sans-serif';
            pen.fillText(track.name, 16, track.top + laneHeight / 2);
        }
    }

    paintRuler(pen) {
        const least = this.span / this.width * 110;
        const power = 10 ** Math.floor(Math.log10(least));
        const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
        const digits = Math.max(0, 6 - Math.floor(Math.log10(step)));
        const first = Math.max(0, Math.ceil(this.from / step) * step);
        for (let time = first; time < this.from + this.span; time += step) {
            pen.fillStyle = '#e0e5ec';
            pen.fillRect(this.across(time), 0, 1, this.height);
            pen.fillStyle = '#5b6675';
            pen.fillText(`${(time / 1e6).toFixed(digits)} ms`, this.across(time) + 4, 11);
        }
    }

    paintSlices(pen) {
        const paintedTo = new Map();  // of each lane, so that a pixel is painted once
        for (const slice of this.slices) {
            const left = Math.max(this.across(slice.start), margin);
            const right = Math.min(this.across(slice.start + slice.length), margin + this.width);
            if (right < left || right <= paintedTo.get(slice.top))
                continue;
            const width = Math.max(1, right - left - 0.5);
            paintedTo.set(slice.top, left + width);
            const failed = slice.status.startsWith('VNPU_ERROR');
            pen.fillStyle =
                failed ? '#ef6f6c' : kindColours[slice.kind] ?? kernelColour(slice.name);
            pen.fillRect(left, slice.top, width, laneHeight - 2);
            if (width > 28) {
                pen.save();
                pen.beginPath();
                pen.rect(left, slice.top, width - 2, laneHeight);
                pen.clip();
                pen.fillStyle = '#1d2530';
                pen.fillText(slice.title, left + 3, slice.top + laneHeight / 2);
                pen.restore();
            }
        }
    }

    // From the call down to the slice, and on to what the slice itself caused.
    paintArrows(pen, selected) {
        const onDevice = (slice) => slice.kind !== 'call' && slice.kind !== 'range';
        const targets = selected.children.filter(onDevice);
        for (let slice = selected; slice.parent && onDevice(slice); slice = slice.parent)
            targets.push(slice);
        pen.strokeStyle = pen.fillStyle = '#b3261e';
        for (const {parent, start, top} of targets) {
            const x = this.across(start);
            pen.beginPath();
            pen.moveTo(
                this.across(Math.min(start, parent.start + parent.length)),
                parent.top + laneHeight - 2);
            pen.lineTo(x, top - 5);
            pen.stroke();
            pen.fill(new Path2D(`M${x} ${top + 1}l-3.5 -6h7z`));
        }
        const left = Math.max(this.across(selected.start), 0);
        const right =
            Math.min(this.across(selected.start + selected.length), 2 * this.canvas.width);
        if (right >= left)
            pen.strokeRect(left, selected.top, right - left, laneHeight - 2);
    }
}

const timelineData = JSON.parse(byId('timeline-data').textContent);
const timeline = new Timeline(byId('timeline'), timelineData);
if (timelineData.total > timeline.slices.length) {
    append(
        byId('warnings'), 'p',
        `The timeline has the first ${timeline.slices.length} of ${timelineData.total} slices. ` +
            'The tables and trace.json have them all.');
}
byId('show-all').onclick = () => timeline.showAll();
byId('show-job').onclick = () => timeline.showLargestJob();
timeline.showLargestJob();
