//! The ordering between streams that share memory.

use crate::stream::Queue;
use crate::{Error, Event, Stream};
use std::sync::Arc;

/// The streams that may be using some memory. Within one stream this costs no driver call.
#[derive(Default)]
pub(crate) struct Uses {
    writer: Option<Use>,
    /// They all follow the writer already.
    readers: Vec<Use>,
}

struct Use {
    queue: Arc<Queue>,
    /// A point by which the use is over. Without one, it may be the last thing that the stream was given.
    end: Option<Event>,
}

impl Use {
    fn by(stream: &Stream) -> Self {
        Self { queue: stream.queue.clone(), end: None }
    }

    fn is_by(&self, stream: &Stream) -> bool {
        Arc::ptr_eq(&self.queue, &stream.queue)
    }

    /// Makes a stream's later work wait for this use.
    fn precede(&mut self, stream: &Stream) -> Result<(), Error> {
        if self.is_by(stream) {
            return Ok(());
        }
        self.mark_end()?;
        self.end.iter().try_for_each(|end| stream.wait(end))
    }

    fn mark_end(&mut self) -> Result<(), Error> {
        if self.end.is_none() {
            self.end = self.queue.mark()?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<(), Error> {
        self.end.as_ref().map_or_else(|| self.queue.finish(), Event::synchronize)
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        if let Some(event) = self.end.take() {
            self.queue.recycle(event);
        }
    }
}

impl Uses {
    /// The uses that every other is known to precede.
    fn latest(&mut self) -> &mut [Use] {
        if self.readers.is_empty() { self.writer.as_mut_slice() } else { &mut self.readers }
    }

    /// Orders a new use after those that it conflicts with.
    pub(crate) fn add(&mut self, stream: &Stream, writes: bool) -> Result<(), Error> {
        if writes {
            self.latest().iter_mut().try_for_each(|earlier| earlier.precede(stream))?;
            self.readers.clear();
            self.writer = Some(Use::by(stream));
        } else if let Some(own) = self.readers.iter_mut().find(|reader| reader.is_by(stream)) {
            if own.end.is_some() {
                *own = Use::by(stream);
            }
        } else {
            self.writer.iter_mut().try_for_each(|writer| writer.precede(stream))?;
            self.readers.retain(|reader| reader.queue.is_live());
            self.readers.push(Use::by(stream));
        }
        Ok(())
    }

    /// Whether a stream could write the memory without waiting for another.
    pub(crate) fn are_all_before(&mut self, stream: &Stream) -> bool {
        self.latest().iter().all(|latest| latest.is_by(stream))
    }

    /// Marks the present as the end of every use, so that the next user need not wait for the streams' later work.
    pub(crate) fn release(&mut self) {
        for latest in self.latest() {
            // A use that cannot be marked now is marked by the next user, who only waits longer.
            let _ = latest.mark_end();
        }
    }

    /// Waits until every use is over.
    pub(crate) fn finish(&mut self) -> Result<(), Error> {
        let waits = Vec::from_iter(self.latest().iter().map(Use::finish));
        waits.into_iter().collect()
    }
}
