//! Points in a stream.

use crate::device::Context;
use crate::driver::{Handle, call};
use crate::{Device, Error, Stream};
use cust::sys::{CUevent_flags, CUevent_st, CUstream};
use std::sync::Arc;

/// Marks the work that a stream had been given at some moment. A new event marks none.
pub struct Event {
    pub(crate) handle: Handle<CUevent_st>,
    context: Arc<Context>,
}

impl Event {
    /// An event for ordering.
    pub fn new(device: &Device) -> Result<Self, Error> {
        Self::create(&device.context, CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    /// An event that [`Self::milliseconds_since`] also accepts.
    pub fn timed(device: &Device) -> Result<Self, Error> {
        Self::create(&device.context, CUevent_flags::CU_EVENT_DEFAULT)
    }

    pub(crate) fn create(context: &Arc<Context>, flags: CUevent_flags) -> Result<Self, Error> {
        context.bind()?;
        let mut handle = std::ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuEventCreate(&mut handle, flags as u32)) }?;
        Ok(Self { handle: Handle(handle), context: context.clone() })
    }

    /// Marks all that `stream` has been given so far.
    pub fn record(&mut self, stream: &Stream) -> Result<(), Error> {
        // SAFETY: the stream is alive.
        unsafe { self.record_raw(stream.bind()?) }
    }

    /// # Safety
    ///
    /// The stream must be alive.
    pub(crate) unsafe fn record_raw(&mut self, stream: CUstream) -> Result<(), Error> {
        // SAFETY: both handles are alive.
        unsafe { call!(cuEventRecord(self.handle.0, stream)) }
    }

    /// Waits until the marked work is done.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.context.bind()?;
        // SAFETY: the handle is alive.
        unsafe { call!(cuEventSynchronize(self.handle.0)) }
    }

    /// Waits for both events, and gives the GPU's time between them.
    pub fn milliseconds_since(&self, start: &Self) -> Result<f32, Error> {
        start.synchronize().and_then(|()| self.synchronize())?;
        let mut elapsed = 0.0;
        // SAFETY: the handles are alive, and the pointer is to a local.
        unsafe { call!(cuEventElapsedTime(&mut elapsed, start.handle.0, self.handle.0)) }
            .map(|()| elapsed)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let _ = self.context.bind();
        // SAFETY: the handle is owned. The driver keeps a pending event until it is reached.
        let _ = unsafe { call!(cuEventDestroy_v2(self.handle.0)) };
    }
}
