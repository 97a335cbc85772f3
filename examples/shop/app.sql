-- What the shop's program sends.
select city, invoices from turnover order by city;
select sum(total) from invoice where issued >= '2026-11-01';
update invoice set total = total + 1 where id = 7;
select invoices from count_overdue('2026-12-01');
