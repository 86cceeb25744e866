//! The commands that write, reset and copy queries.

use ash::vk::QueryResultFlags as Flags;
use tuff_spec::limits::STREAMS;
use tuff_spec::packet::{BeginQuery, CopyQueries, EndQuery, FillBuffer, QueryKind, Timestamp};

use super::Recorder;
use crate::abi::Obj;
use crate::error::{Result, misuse, require};
use crate::query::QueryPool;
use crate::resource::Buffer;
use crate::translate::index_below;

fn counter(pool: &Obj<QueryPool>, stream: u32) -> Result<(QueryKind, u8)> {
    let kind = pool.kind.ok_or_else(|| {
        misuse!(
            "{pool} holds {} queries, which have no begin or end",
            format!("{:?}", pool.query_type).to_lowercase()
        )
    })?;
    Ok((kind, index_below(stream, STREAMS, "streams")?))
}

impl Recorder {
    pub fn begin_query(&mut self, pool: &Obj<QueryPool>) -> Result {
        self.begin_stream_query(pool, 0)
    }

    pub fn end_query(&mut self, pool: &Obj<QueryPool>, query: u32) -> Result {
        self.end_stream_query(pool, query, 0)
    }

    pub fn begin_stream_query(&mut self, pool: &Obj<QueryPool>, stream: u32) -> Result {
        let (kind, stream) = counter(pool, stream)?;
        self.stream.push(BeginQuery { kind, stream });
        Ok(())
    }

    pub fn end_stream_query(&mut self, pool: &Obj<QueryPool>, query: u32, stream: u32) -> Result {
        let (kind, stream) = counter(pool, stream)?;
        self.stream.push(EndQuery { kind, stream, slot: pool.slot(query)? });
        Ok(())
    }

    pub fn write_timestamp(&mut self, pool: &Obj<QueryPool>, query: u32) -> Result {
        require!(pool.query_type == ash::vk::QueryType::TIMESTAMP, "{pool} does not hold timestamps");
        self.stream.push(Timestamp { slot: pool.slot(query)? });
        Ok(())
    }

    pub fn reset_queries(&mut self, pool: &Obj<QueryPool>, first: u32, count: u32) -> Result {
        self.require_outside_pass()?;
        self.stream.push(FillBuffer { range: pool.range(first, count)?, value: 0, is_internal: true });
        Ok(())
    }

    /// Earlier packets have finished when this one runs, so `VK_QUERY_RESULT_WAIT_BIT` asks for nothing more.
    pub fn copy_queries(
        &mut self,
        pool: &Obj<QueryPool>,
        (first, count): (u32, u32),
        buffer: &Obj<Buffer>,
        offset: u64,
        stride: u64,
        flags: Flags,
    ) -> Result {
        self.require_outside_pass()?;
        require!(
            pool.kind != Some(QueryKind::Performance),
            "{pool} holds performance queries, which only the host can read"
        );
        self.stream.push(CopyQueries {
            source: pool.range(first, count)?.address,
            source_stride: pool.stride,
            count,
            values: pool.reported,
            destination: buffer.address(offset, pool.results_size(count, stride, flags))?,
            destination_stride: stride,
            is_64_bit: flags.contains(Flags::TYPE_64),
            with_availability: flags.contains(Flags::WITH_AVAILABILITY),
            is_partial: flags.contains(Flags::PARTIAL),
        });
        Ok(())
    }
}
