//! Messages on their way, and the waits that keep them moving.
//!
//! A message is a header and then its data. The data is received only once the header has been checked, and that takes
//! a call from the receiver. So every wait of this crate advances all the messages of its thread.

use crate::signature::Signature;
use crate::wire::{Channel, Requests, Span};
use std::{any::Any, cell::RefCell, rc::Rc};

/// Headers and data have a channel each, and a tag in common.
pub struct Mail {
    pub headers: Channel,
    pub data: Channel,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    bytes: usize,
    signature: Signature,
}

/// Where a message goes to or comes from.
#[derive(Clone, Copy, PartialEq)]
pub struct Address {
    pub peer: usize,
    pub tag: u16,
}

/// One message. The list of open ones shares it until MPI is done with its memory, whatever becomes of the handle.
#[derive(Clone)]
pub struct Transfer(Rc<RefCell<State>>);

struct State {
    mail: Rc<Mail>,
    address: Address,
    requests: Requests,
    /// MPI has its address, so no reference to it may exist meanwhile.
    header: *mut Header,
    /// What a receive expects and where that goes, until the header is here.
    awaited: Option<(Signature, Span)>,
    /// What came, if that was something else.
    unexpected: Option<Signature>,
    is_done: bool,
    /// The memory of the data.
    owner: Option<Rc<dyn Any>>,
}

thread_local! {
    static OPEN: RefCell<Vec<Transfer>> = const { RefCell::new(Vec::new()) };
    static CLOSED: RefCell<Option<Rc<Mail>>> = const { RefCell::new(None) };
}

impl Transfer {
    /// # Safety
    /// The span must stay valid and unchanged for as long as `owner` lasts, or else until this is done.
    pub unsafe fn send(
        mail: &Rc<Mail>,
        to: Address,
        signature: Signature,
        data: Span,
        owner: Option<Rc<dyn Any>>,
    ) -> Self {
        let mut state = State::new(mail, to, Header { bytes: data.bytes, signature }, owner);
        // SAFETY: the state keeps both until the requests are complete. The receiver takes its size from the header.
        unsafe {
            mail.headers.start_send_span(to.peer, to.tag, Span::new(state.header, 1), &mut state.requests);
            mail.data.start_send_span(to.peer, to.tag, data, &mut state.requests);
        }
        Transfer::open(state)
    }

    /// # Safety
    /// As for [`send`](Self::send), and nothing else may read the span either.
    pub unsafe fn receive(
        mail: &Rc<Mail>,
        from: Address,
        signature: Signature,
        data: Span,
        owner: Option<Rc<dyn Any>>,
    ) -> Self {
        let mut state = State::new(mail, from, Header { bytes: 0, signature: Signature::BLANK }, owner);
        state.awaited = Some((signature, data));
        // SAFETY: the state keeps the header until the request is complete, and all headers have one size.
        unsafe {
            mail.headers.start_receive_span(from.peer, from.tag, Span::new(state.header, 1), &mut state.requests)
        };
        Transfer::open(state)
    }

    fn open(state: State) -> Transfer {
        let transfer = Transfer(Rc::new(RefCell::new(state)));
        OPEN.with_borrow_mut(|open| open.push(transfer.clone()));
        transfer
    }

    pub fn is_done(&self) -> bool {
        advance();
        self.0.borrow().is_done
    }

    /// Fails with what came, if that is not what a receive expected. Its span is then untouched.
    pub fn wait(self) -> Result<(), Box<Signature>> {
        while !self.is_done() {}
        self.0.borrow().unexpected.map_or(Ok(()), |signature| Err(Box::new(signature)))
    }
}

impl State {
    fn new(mail: &Rc<Mail>, address: Address, header: Header, owner: Option<Rc<dyn Any>>) -> State {
        let mail = mail.clone();
        let header = Box::into_raw(Box::new(header));
        let requests = Requests::default();
        State { mail, address, requests, header, awaited: None, unexpected: None, is_done: false, owner }
    }

    fn advance(&mut self) {
        while self.requests.test() {
            let Some((expected, mut data)) = self.awaited.take() else {
                self.is_done = true;
                return;
            };
            // SAFETY: MPI has filled it.
            let Header { bytes, signature } = unsafe { *self.header };
            if (signature.hash, bytes) != (expected.hash, data.bytes) {
                // The sender is waiting, and later messages queue behind this one.
                let mut scrap = Vec::<u8>::with_capacity(bytes);
                data = Span::new(scrap.as_mut_ptr(), bytes);
                self.unexpected = Some(signature);
                self.owner = Some(Rc::new(scrap));
            }
            // SAFETY: the span is kept as its maker promised. Data is received in the order of the headers.
            unsafe { self.mail.data.start_receive_span(self.address.peer, self.address.tag, data, &mut self.requests) };
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if self.is_done {
            // SAFETY: `new` made the box, and MPI is done with it.
            drop(unsafe { Box::from_raw(self.header) });
        } else {
            // Only a thread that exits the process gets here.
            std::mem::forget((self.owner.take(), self.mail.clone()));
        }
    }
}

/// Runs `waits` once no more receives can come, and meanwhile discards what has none. Its sender may be waiting.
pub fn discarding<R>(mail: &Rc<Mail>, waits: impl FnOnce() -> R) -> R {
    CLOSED.set(Some(mail.clone()));
    let result = waits();
    CLOSED.set(None);
    result
}

/// Returns whether there may be more to do.
pub fn advance() -> bool {
    let closed = CLOSED.with_borrow(Option::clone);
    if let Some(mail) = &closed
        && let Some((peer, tag)) = mail.headers.unclaimed()
    {
        // SAFETY: the span is empty.
        unsafe { Transfer::receive(mail, Address { peer, tag }, Signature::BLANK, Span::new(&(), 0), None) };
    }
    OPEN.with_borrow_mut(|open| {
        // A receive must not overtake an earlier one whose header has come since it was tested.
        let mut waiting = Vec::new();
        open.retain(|Transfer(state)| {
            let state = &mut *state.borrow_mut();
            let key = (Rc::as_ptr(&state.mail), state.address);
            if state.awaited.is_none() || !waiting.contains(&key) {
                state.advance();
                waiting.extend(state.awaited.is_some().then_some(key));
            }
            !state.is_done
        });
        !open.is_empty() || closed.is_some()
    })
}

pub fn wait(requests: &mut Requests) {
    while advance() {
        if requests.test() {
            return;
        }
    }
    requests.block();
}

/// Waits for the messages whose handles were dropped.
pub fn drain(mail: &Rc<Mail>) {
    while advance() && OPEN.with_borrow(|open| open.iter().any(|transfer| Rc::ptr_eq(&transfer.0.borrow().mail, mail)))
    {
    }
}
